package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

const poll = 100 * time.Millisecond

func (d *demo) cdk(ctx context.Context, verb string, args ...string) error {
	d.command("cdk " + verb)
	return d.rig.QuietCDK(ctx, d.rig.Dir, append([]string{verb, "--app", string(d.assembly)}, args...)...)
}

// deploy returns the ARN of the install workflow.
func (d *demo) deploy(ctx context.Context) (string, error) {
	if err := d.cdk(ctx, "deploy", "--require-approval=never", "--method=direct"); err != nil {
		return "", err
	}
	if fence, err := d.rig.Fence(ctx, stackName); err != nil || fence != "" {
		return "", errors.Join(err, errors.New("the deploy did not lift the fence"))
	}
	stack, err := d.rig.AwaitStack(ctx, stackName)
	if err != nil {
		return "", err
	}
	d.good("%s: preflight found that the worker can reach the cluster", stack.Status)
	return stack.Outputs["InstallMachine"], nil
}

func (d *demo) install(ctx context.Context, parts ...part) error {
	d.command("helm install")
	for _, p := range parts {
		if err := d.cluster.Install(ctx, p.Release); err != nil {
			return err
		}
		d.say("%-38s%s", p.ID, p.about)
	}
	return d.cluster.Settle(ctx)
}

// tryDestroy runs `cdk destroy` and returns the stack's status. What the CLI printed is in cdkErr if it failed.
func (d *demo) tryDestroy(ctx context.Context) (status string, cdkErr, err error) {
	stack, err := d.rig.AwaitStack(ctx, stackName)
	if err != nil {
		return "", nil, err
	}
	stop := d.watchCluster(ctx)
	cdkErr = d.cdk(ctx, "destroy", "--force")
	stop()
	stack, err = d.rig.AwaitStack(ctx, stack.ID)
	return string(stack.Status), cdkErr, err
}

func (d *demo) destroy(ctx context.Context) error {
	status, cdkErr, err := d.tryDestroy(ctx)
	if err := errors.Join(cdkErr, err); err != nil {
		return err
	}
	if status != "DELETE_COMPLETE" {
		return fmt.Errorf("the stack is %s", status)
	}
	d.good("%s", status)
	return nil
}

// failToDestroy returns the teardown's reason, once it has seen that the CDK CLI printed it.
func (d *demo) failToDestroy(ctx context.Context) (string, error) {
	status, cdkErr, err := d.tryDestroy(ctx)
	if err != nil {
		return "", err
	}
	teardowns, err := d.rig.Teardowns(ctx, stackName)
	if err != nil {
		return "", err
	}
	if status != "DELETE_FAILED" || cdkErr == nil {
		return "", errors.Join(fmt.Errorf("the stack is %s, not DELETE_FAILED", status), cdkErr)
	}
	cause := teardowns[len(teardowns)-1].Cause
	if !strings.Contains(cdkErr.Error(), cause) {
		return "", fmt.Errorf("the CDK CLI did not print the reason %q: %w", cause, cdkErr)
	}
	d.bad("%s\n%s", status, cause)
	return cause, nil
}

// announceFence prints the fence, which must name a teardown.
func (d *demo) announceFence(ctx context.Context) error {
	execution, err := d.rig.Fence(ctx, stackName)
	if err != nil || !strings.HasPrefix(execution, "helm-delete-") {
		return errors.Join(err, errors.New("the install was stopped before the fence was up"))
	}
	d.say("fence up: %s = %s", stackrig.FenceName(stackName), execution)
	return nil
}

var helmRecord = regexp.MustCompile(`^sh\.helm\.release\.v1\.(.+)\.v1$`)

// watchCluster prints releases, and objects with a controller's finalizer, as the API server reports them gone.
func (d *demo) watchCluster(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done, seen := make(chan struct{}), len(d.cluster.Timeline.Events())
	go func() {
		defer close(done)
		for last := false; !last; time.Sleep(poll) {
			last = ctx.Err() != nil
			events := d.cluster.Timeline.Events()
			for _, event := range events[seen:] {
				d.announce(event)
			}
			seen = len(events)
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (d *demo) announce(event kuberig.Event) {
	o, err := ident.ParseObject(event.Object)
	if err != nil || event.Change != kuberig.Gone {
		return
	}
	switch record := helmRecord.FindStringSubmatch(o.Name); {
	case record != nil:
		d.say("release %s/%s removed", o.Namespace, record[1])
	case o.Kind.Kind == "Ingress":
		d.say("  %s gone, and its load balancer", o)
	case o.Kind.Kind == "Widget":
		d.say("  %s gone", o)
	}
}

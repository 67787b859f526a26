// Command demo deploys and destroys a stack on the local rig with the real CDK CLI, and narrates the teardown.
// It checks each thing that it says, and exits with 1 if one did not happen. `make demo` runs it.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

const (
	stackName = "ShopStack"
	// These two are 16 and 10 minutes by default.
	inFlight       = 6 * time.Second
	releaseTimeout = 15 * time.Second

	exitInterrupted = 130
)

// demo is the stage: an AWS account, a control plane and a synthesized app.
type demo struct {
	*narrator
	rig      *stackrig.Rig
	cluster  *stackrig.Cluster
	assembly stackrig.Assembly
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "\nInterrupted. Nothing is left running.")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	d := &demo{narrator: newNarrator(os.Stdout)}
	d.chapter("Start AWS (moto) and Kubernetes (etcd, kube-apiserver, kube-controller-manager) on 127.0.0.1")
	d.command("cdk bootstrap")
	if d.rig, err = stackrig.Start(ctx); err != nil {
		return err
	}
	defer d.rig.Stop()
	defer func() {
		if d.cluster != nil {
			d.cluster.Stop()
		}
	}()
	if err := d.prepare(ctx); err != nil {
		return err
	}
	if err := d.cleanTeardown(ctx); err != nil {
		return err
	}
	if err := d.stuckTeardown(ctx); err != nil {
		return err
	}
	d.chapter("Done: everything above was checked against the cluster and the AWS emulator")
	return nil
}

func (d *demo) prepare(ctx context.Context) error {
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		if d.cluster, err = d.rig.StartCluster(ctx, kuberig.Options{}); err != nil {
			return err
		}
		return d.cluster.Attach(ctx, stackName)
	})
	work.Go(func() (err error) {
		d.command("cdk synth")
		d.say("a VPC, an EKS cluster, an install workflow and a HelmTeardown that lists no releases")
		d.say("(a first run compiles CDK and the functions here, which takes minutes)")
		var output bytes.Buffer
		d.assembly, err = d.rig.Synth(ctx, &output, stackrig.Design{
			Name: stackName, Installs: true, Props: map[string]any{"InFlight": inFlight, "ReleaseTimeout": releaseTimeout},
		})
		if err != nil {
			return fmt.Errorf("%w\n%s", err, &output)
		}
		return nil
	})
	return work.Wait()
}

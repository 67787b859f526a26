package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// part is a release, and what the story says of it.
type part struct {
	kuberig.Release
	about string
}

var (
	balancer = part{kuberig.Release{ID: "kube-system/load-balancer-controller", Chart: "load-balancer-controller"}, "makes a load balancer for each Ingress"}
	operator = part{kuberig.Release{ID: "widgets/operator", Chart: "operator"}, "serves Widgets; the teardown has never heard of it"}
	store    = part{kuberig.Release{ID: "shop/store", Chart: "app", Set: []string{"ingress=true", "finalizeAfter=6s"}}, "an Ingress, with the controller's finalizer"}
	orders   = part{kuberig.Release{ID: "shop/orders", Chart: "app", Set: []string{"widget=true", "finalizeAfter=1s"}}, "a Widget, with the operator's finalizer"}
	late     = part{kuberig.Release{ID: "shop/late", Chart: "app", Set: []string{"ingress=true"}}, "an Ingress"}
)

const (
	balancerPods = "Deployment.apps/kube-system/load-balancer-controller"
	operatorPods = "Deployment.apps/widgets/operator"
	storeIngress = "Ingress.networking.k8s.io/shop/store"
)

func (d *demo) cleanTeardown(ctx context.Context) error {
	d.chapter("1. Deploy, and fill the cluster")
	machine, err := d.deploy(ctx)
	if err != nil {
		return err
	}
	if err := d.install(ctx, balancer, operator, store, orders); err != nil {
		return err
	}
	d.command("kubectl apply")
	d.say("%-38s%s", "Ingress shop/by-hand", "in no release")
	if err := d.cluster.Apply(ctx, kuberig.Ingress("shop/by-hand")); err != nil {
		return err
	}
	if err := d.awaitLoadBalancers(ctx, 2); err != nil {
		return err
	}
	vpc, err := d.leak(ctx)
	if err != nil {
		return err
	}
	lateInstall, err := d.startSlowInstall(ctx, machine)
	if err != nil {
		return err
	}

	d.chapter("2. Destroy it, with that install still running")
	if err := d.destroy(ctx); err != nil {
		return err
	}
	select {
	case err = <-lateInstall:
	default:
		err = errors.New("the stack was deleted while the install's task was still running")
	}
	if err := errors.Join(err,
		d.wentBefore(ctx, balancerPods, storeIngress, "Ingress.networking.k8s.io/shop/late", "Ingress.networking.k8s.io/shop/by-hand"),
		d.wentBefore(ctx, operatorPods, "Widget.example.com/shop/orders"),
	); err != nil {
		return err
	}
	d.good("each controller outlived the objects that needed it")
	return errors.Join(d.nothingLeft(ctx), d.vpcIsGone(ctx, vpc))
}

// startSlowInstall starts a workflow whose task outlives its execution, as a Lambda function does.
// The channel gives the task's result.
func (d *demo) startSlowInstall(ctx context.Context, machine string) (<-chan error, error) {
	running, result := make(chan stackrig.Install), make(chan error, 1)
	task := func(ctx context.Context) error {
		var install stackrig.Install
		select {
		case install = <-running:
		case <-ctx.Done():
			return ctx.Err()
		}
		closed, err := install.Await(ctx)
		if err != nil {
			return err
		}
		if closed.Status != "ABORTED" {
			return fmt.Errorf("the install ended as %s", closed.Status)
		}
		if err := d.announceFence(ctx); err != nil {
			return err
		}
		d.say("install stopped (ABORTED); its task runs on, so the teardown waits %s", inFlight)
		time.Sleep(inFlight / 3)
		if err := d.cluster.Install(ctx, late.Release); err != nil {
			return err
		}
		d.say("that task has just installed %s, with %s", late.ID, late.about)
		return nil
	}
	d.rig.OnInstall(stackName, func(ctx context.Context) error {
		result <- task(ctx)
		return nil
	})

	d.command("aws stepfunctions start-execution")
	install, err := d.rig.StartInstall(ctx, machine, false)
	if err != nil {
		return nil, err
	}
	select {
	case running <- install:
		d.say("a slow install workflow is RUNNING")
		return result, nil
	case <-time.After(time.Minute):
		return nil, errors.New("the install workflow did not reach its task")
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (d *demo) stuckTeardown(ctx context.Context) error {
	d.chapter("3. Deploy again, break the load balancer controller, and destroy")
	// EKS would make a new cluster. The old control plane still has the admission policy, which refuses an Ingress.
	if err := d.cluster.Reset(ctx); err != nil {
		return err
	}
	if err := d.cluster.Attach(ctx, stackName); err != nil {
		return err
	}
	if _, err := d.deploy(ctx); err != nil {
		return err
	}
	if err := d.install(ctx, balancer, store, operator); err != nil {
		return err
	}
	if err := d.awaitLoadBalancers(ctx, 1); err != nil {
		return err
	}
	d.cluster.Break(kuberig.LoadBalancerImage)
	d.say("the controller's pods are now unready; a release is given up after %s", releaseTimeout)
	cause, err := d.failToDestroy(ctx)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(cause, "FinalizerStuck: Ingress shop/store") {
		return errors.New("the reason does not name the stuck Ingress")
	}
	if err := d.stillStanding(ctx); err != nil {
		return err
	}

	d.chapter("4. Repair the controller, and destroy again")
	d.cluster.Repair(kuberig.LoadBalancerImage)
	d.say("the controller's pods are ready again")
	if err := d.destroy(ctx); err != nil {
		return err
	}
	if err := d.wentBefore(ctx, balancerPods, storeIngress); err != nil {
		return err
	}
	return d.nothingLeft(ctx)
}

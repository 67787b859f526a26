package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

func (d *demo) awaitLoadBalancers(ctx context.Context, want int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(poll) {
		found, err := d.rig.LoadBalancers(stackName).All(ctx)
		if err != nil {
			return fmt.Errorf("wait for %d load balancers: %w", want, err)
		}
		if len(found.LoadBalancers) == want {
			d.say("load balancers in AWS: %d, each with a target group and a security group", want)
			return nil
		}
	}
}

// wentBefore checks, by etcd's revisions, that the objects were gone before their controller was deleted.
func (d *demo) wentBefore(ctx context.Context, controller string, objects ...string) error {
	deleted, err := d.cluster.Timeline.When(ctx, kuberig.Doomed, controller)
	if err != nil {
		return err
	}
	for _, object := range objects {
		gone, err := d.cluster.Timeline.When(ctx, kuberig.Gone, object)
		if err != nil {
			return err
		}
		if gone.Revision >= deleted.Revision {
			return fmt.Errorf("%s was deleted before %s was gone", controller, object)
		}
	}
	return nil
}

func (d *demo) stillStanding(ctx context.Context) error {
	controller, err := d.cluster.Get(ctx, balancerPods)
	if err != nil {
		return err
	}
	installed, err := d.cluster.Installed(ctx, balancer.ID)
	if err != nil || !installed || controller.GetDeletionTimestamp() != nil {
		return errors.Join(err, errors.New("the load balancer controller did not stay"))
	}
	if _, err := eks.NewFromConfig(d.rig.Config()).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new(stackName)}); err != nil {
		return fmt.Errorf("the cluster did not stay: %w", err)
	}
	d.good("the controller is still installed, and the cluster still stands")
	return nil
}

// nothingLeft allows what Helm too leaves: namespaces, with their default service accounts, and CRDs.
// It also allows the teardown's admission policy, which stays until the cluster goes.
func (d *demo) nothingLeft(ctx context.Context) error {
	added, err := d.cluster.Added(ctx)
	if err != nil {
		return err
	}
	for name, o := range added {
		allowed := []string{"Namespace/", "CustomResourceDefinition.", "ValidatingAdmissionPolicy", "ServiceAccount/" + o.Namespace + "/default"}
		if !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return fmt.Errorf("%s is still in the cluster", name)
		}
	}
	found, err := d.rig.LoadBalancers(stackName).All(ctx)
	if err != nil {
		return err
	}
	if found.Count() > 0 {
		return fmt.Errorf("left in AWS: %+v", found)
	}
	d.good("no release is left in the cluster, and no load balancer, target group or security group in AWS")
	return nil
}

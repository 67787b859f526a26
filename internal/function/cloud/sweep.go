package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// maxTries is about ten minutes of rounds for one kind. A deleted load balancer's network interfaces
// hold its security groups for some of those.
const maxTries = 50

// sweep makes one round of deletes, of the first kind that has something left to try, and reports
// whether another look could change the outcome. Each kind has one turn, so what cannot be deleted
// holds back only what it uses.
func (s *Steps) sweep(ctx context.Context, state *workflow.State, left []Resource) bool {
	sweep := &state.Cloud.Sweep
	remaining := ids(left)
	maps.DeleteFunc(sweep.Errors, func(id, _ string) bool { return !slices.Contains(remaining, id) })

	for _, kind := range deleteOrder[max(slices.Index(deleteOrder, Kind(sweep.Deleting)), 0):] {
		if sweep.Deleting != string(kind) {
			sweep.Deleting, sweep.Turn, sweep.Tries = string(kind), state.Target.Offset(s.now()), 0
		}
		// A turn takes at most half of the time that was left when it began.
		if sweep.Tries >= maxTries || s.now().Sub(state.Target.Time(sweep.Turn)) > s.timeLeft(state) {
			continue
		}
		sweep.Tries++
		ready := filter(left, func(r Resource) bool {
			if r.Kind != kind || r.foreign {
				return false
			}
			_, blocked := blocker(r, left)
			return !blocked
		})
		if s.deleteAll(ctx, state, ready) {
			return true
		}
	}
	return false
}

// deleteAll tries each resource, and reports whether any is on its way or worth another try.
func (s *Steps) deleteAll(ctx context.Context, state *workflow.State, resources []Resource) (hopeful bool) {
	sweep, region := &state.Cloud.Sweep, s.account(state.Target.Region)
	var deleted []Resource
	for _, r := range resources {
		if r.going || ctx.Err() != nil {
			hopeful = true
			continue
		}
		err := region.delete(ctx, r)
		if err == nil {
			slog.InfoContext(ctx, "deleted a leftover", "kind", r.Kind, "id", r.ID, "for", r.For)
			deleted = append(deleted, r)
		}
		if err == nil || awsx.NotFound(err) {
			hopeful = true
			delete(sweep.Errors, r.ID)
			continue
		}
		hopeful = hopeful || passing(err)
		recordFailure(ctx, sweep, r, explain(err))
	}
	if len(deleted) > 0 {
		count := report.Count(len(deleted), "leftover "+string(deleted[0].Kind))
		state.Note(report.Note{Kind: report.Changed, Text: fmt.Sprintf("Deleted %s: %s", count, report.Some(ids(deleted), 0))})
	}
	return hopeful
}

// recordFailure keeps as many errors as a report names, and logs each when it is new.
func recordFailure(ctx context.Context, sweep *workflow.Sweep, r Resource, failure string) {
	previous, known := sweep.Errors[r.ID]
	if known && previous != failure || !known && (sweep.Tries == 1 || len(sweep.Errors) < maxListed) {
		slog.WarnContext(ctx, "could not delete a leftover", "kind", r.Kind, "id", r.ID, "error", failure)
	}
	if sweep.Errors == nil {
		sweep.Errors = map[string]string{}
	}
	if known || len(sweep.Errors) < maxListed {
		sweep.Errors[r.ID] = failure
	}
}

// delete only asks. A resource is gone when a later listing no longer has it.
func (a account) delete(ctx context.Context, r Resource) (err error) {
	id := []string{r.ID}
	switch {
	case r.Kind == Instance:
		_, err = a.ec2.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: id})
	case r.Kind == LoadBalancer:
		_, err = a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &r.ID})
	case r.Kind == TargetGroup:
		_, err = a.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &r.ID})
	case r.Kind == Rule && r.egress:
		_, err = a.ec2.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: &r.group, SecurityGroupRuleIds: id})
	case r.Kind == Rule:
		_, err = a.ec2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &r.group, SecurityGroupRuleIds: id})
	case r.Kind == SecurityGroup:
		_, err = a.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &r.ID})
	default:
		err = fmt.Errorf("a %s is never deleted", r.Kind)
	}
	return err
}

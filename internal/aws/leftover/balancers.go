package leftover

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	classictypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// balancerInterface begins the description of a load balancer's network interfaces.
const balancerInterface = "ELB "

// forTraffic reports whether one of the cluster's controllers made a load balancer or a target group.
// Auto Mode removes its own with the cluster, so those count only afterwards.
func (f *finder) forTraffic(t tags) bool {
	return t.byController(f.Name) || t.byServiceController(f.Name) || f.Gone && t.byAutoMode(f.Name)
}

func (f *finder) balancers(ctx context.Context) error {
	balancers, tagsByARN, err := f.listBalancers(ctx)
	if err != nil {
		return err
	}
	targets, err := f.targets(ctx)
	if err != nil {
		return err
	}
	forwardsTo := map[string][]string{}
	for _, group := range targets.groups {
		for _, arn := range group.LoadBalancerArns {
			forwardsTo[arn] = append(forwardsTo[arn], aws.ToString(group.TargetGroupArn))
		}
	}
	for _, balancer := range balancers {
		arn := aws.ToString(balancer.LoadBalancerArn)
		t, exists := tagsByARN[arn]
		if !exists { // it vanished after it was listed
			continue
		}
		_, path, _ := strings.Cut(arn, ":loadbalancer/")
		f.holders[balancerInterface+path] = arn
		r := f.madeFor(LoadBalancer, arn, t.servedObject(f.Name))
		r.VPC, r.uses = aws.ToString(balancer.VpcId), slices.Concat(balancer.SecurityGroups, forwardsTo[arn])
		if f.SpareInUse && f.forTraffic(t) && !r.Held {
			if err := f.spareBalancer(ctx, &r, forwardsTo[arn]); err != nil {
				return err
			}
		}
		f.judge(r, f.forTraffic(t))
	}
	return nil
}

func (f *finder) classicBalancers(ctx context.Context) error {
	balancers, tagsByName, err := f.listClassicBalancers(ctx)
	if err != nil {
		return err
	}
	for _, balancer := range balancers {
		name := aws.ToString(balancer.LoadBalancerName)
		t, exists := tagsByName[name]
		if !exists {
			continue
		}
		f.holders[balancerInterface+name] = name
		r := f.madeFor(ClassicLoadBalancer, name, t[tagService])
		r.VPC, r.uses = aws.ToString(balancer.VPCId), balancer.SecurityGroups
		if f.SpareInUse && t.byServiceController(f.Name) && !r.Held {
			if err := f.spareClassicBalancer(ctx, &r); err != nil {
				return err
			}
		}
		f.judge(r, t.byServiceController(f.Name))
	}
	return nil
}

func (a *Account) listClassicBalancers(ctx context.Context) ([]classictypes.LoadBalancerDescription, map[string]tags, error) {
	pages := classic.NewDescribeLoadBalancersPaginator(a.classic, &classic.DescribeLoadBalancersInput{PageSize: new(elbPage)})
	balancers, err := collect(ctx, pages, func(page *classic.DescribeLoadBalancersOutput) []classictypes.LoadBalancerDescription {
		return page.LoadBalancerDescriptions
	})
	if err != nil {
		return nil, nil, err
	}
	names := make([]string, len(balancers))
	for i, balancer := range balancers {
		names[i] = aws.ToString(balancer.LoadBalancerName)
	}
	tagsByName, err := readTags(ctx, names, a.describeClassicTags)
	return balancers, tagsByName, err
}

func (f *finder) targetGroups(ctx context.Context) error {
	targets, err := f.targets(ctx)
	if err != nil {
		return err
	}
	for _, group := range targets.groups {
		arn := aws.ToString(group.TargetGroupArn)
		r := f.madeFor(TargetGroup, arn, targets.tags[arn].servedObject(f.Name))
		r.VPC = aws.ToString(group.VpcId)
		f.judge(r, f.forTraffic(targets.tags[arn]))
	}
	return nil
}

// targetListing is every target group in the region, and their tags by ARN.
type targetListing struct {
	groups []elbtypes.TargetGroup
	tags   map[string]tags
}

func (f *finder) targets(ctx context.Context) (*targetListing, error) {
	if f.listedTargets != nil {
		return f.listedTargets, nil
	}
	pages := elb.NewDescribeTargetGroupsPaginator(f.elb, &elb.DescribeTargetGroupsInput{PageSize: new(elbPage)})
	groups, err := collect(ctx, pages, func(page *elb.DescribeTargetGroupsOutput) []elbtypes.TargetGroup { return page.TargetGroups })
	if err != nil {
		return nil, err
	}
	arns := make([]string, len(groups))
	for i, group := range groups {
		arns[i] = aws.ToString(group.TargetGroupArn)
	}
	tagsByARN, err := readTags(ctx, arns, f.describeTags)
	f.listedTargets = &targetListing{groups, tagsByARN}
	return f.listedTargets, err
}

// listBalancers lists every one in the region, with their tags by ARN: the API cannot filter by tag.
func (a *Account) listBalancers(ctx context.Context) ([]elbtypes.LoadBalancer, map[string]tags, error) {
	pages := elb.NewDescribeLoadBalancersPaginator(a.elb, &elb.DescribeLoadBalancersInput{PageSize: new(elbPage)})
	balancers, err := collect(ctx, pages, func(page *elb.DescribeLoadBalancersOutput) []elbtypes.LoadBalancer { return page.LoadBalancers })
	if err != nil {
		return nil, nil, err
	}
	arns := make([]string, len(balancers))
	for i, balancer := range balancers {
		arns[i] = aws.ToString(balancer.LoadBalancerArn)
	}
	tagsByARN, err := readTags(ctx, arns, a.describeTags)
	return balancers, tagsByARN, err
}

// readTags leaves out what was deleted since it was listed. One such id fails its whole batch, which is then read one by one.
func readTags(ctx context.Context, ids []string, describe func(context.Context, []string, map[string]tags) error) (map[string]tags, error) {
	found := map[string]tags{}
	for batches := slices.Collect(slices.Chunk(ids, tagsPerCall)); len(batches) > 0; batches = batches[1:] {
		err := describe(ctx, batches[0], found)
		switch {
		case awsx.NotFound(err) && len(batches[0]) > 1:
			batches = slices.AppendSeq(batches, slices.Chunk(batches[0], 1))
		case err != nil && !awsx.NotFound(err):
			return nil, err
		}
	}
	return found, nil
}

func (a *Account) describeTags(ctx context.Context, arns []string, into map[string]tags) error {
	out, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return err
	}
	for _, described := range out.TagDescriptions {
		into[aws.ToString(described.ResourceArn)] = tagsOf(described.Tags, func(tag elbtypes.Tag) (*string, *string) { return tag.Key, tag.Value })
	}
	return nil
}

func (a *Account) describeClassicTags(ctx context.Context, names []string, into map[string]tags) error {
	out, err := a.classic.DescribeTags(ctx, &classic.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return err
	}
	for _, described := range out.TagDescriptions {
		into[aws.ToString(described.LoadBalancerName)] = tagsOf(described.Tags, func(tag classictypes.Tag) (*string, *string) { return tag.Key, tag.Value })
	}
	return nil
}

// Balancer is an application or network load balancer of the cluster.
type Balancer struct {
	ARN, Name string
	// For is the object that it serves, as in Resource.
	For string
	// Removable is set if Leftovers: delete would remove it once it had outlived that object.
	Removable bool
}

// Balancers lists the cluster's load balancers that can have deletion protection, whichever controller made them.
func (a *Account) Balancers(ctx context.Context, cluster string) (found []Balancer, _ error) {
	balancers, tagsByARN, err := a.listBalancers(ctx)
	for _, balancer := range balancers {
		b := Balancer{ARN: aws.ToString(balancer.LoadBalancerArn), Name: aws.ToString(balancer.LoadBalancerName)}
		t := tagsByARN[b.ARN]
		b.For, b.Removable = t.servedObject(cluster), t.byController(cluster) || t.byServiceController(cluster)
		if b.For != "" || b.Removable {
			found = append(found, b)
		}
	}
	return found, err
}

func (a *Account) deleteBalancer(ctx context.Context, r Resource) error {
	_, err := a.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &r.ID})
	return err
}

func (a *Account) deleteClassicBalancer(ctx context.Context, r Resource) error {
	_, err := a.classic.DeleteLoadBalancer(ctx, &classic.DeleteLoadBalancerInput{LoadBalancerName: &r.ID})
	return err
}

func (a *Account) deleteTargetGroup(ctx context.Context, r Resource) error {
	_, err := a.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &r.ID})
	return err
}

package cloud

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// The most that each API takes or gives in one call.
const (
	elbPage      int32 = 400
	ec2Page      int32 = 1000
	volumePage   int32 = 500
	arnsPerCall        = 20
	filterValues       = 200
)

// account is one region's EC2 and Elastic Load Balancing.
type account struct {
	ec2 *ec2.Client
	elb *elb.Client
}

func (s *Steps) account(region string) account {
	return account{ec2: ec2.NewFromConfig(s.in(region)), elb: elb.NewFromConfig(s.in(region))}
}

// all joins every page of a listing. A page may be empty without being the last.
func all[T any](page func(token *string) (items []T, next *string, err error)) ([]T, error) {
	var list []T
	for token := (*string)(nil); ; {
		items, next, err := page(token)
		if err != nil {
			return nil, err
		}
		if list, token = append(list, items...), next; aws.ToString(next) == "" {
			return list, nil
		}
	}
}

// loadBalancers lists every one in the region, with their tags by ARN: the API cannot filter by tag.
func (a account) loadBalancers(ctx context.Context) ([]elbtypes.LoadBalancer, map[string]tags, error) {
	list, err := all(func(token *string) ([]elbtypes.LoadBalancer, *string, error) {
		out, err := a.elb.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{Marker: token, PageSize: new(elbPage)})
		if err != nil {
			return nil, nil, err
		}
		return out.LoadBalancers, out.NextMarker, nil
	})
	if err != nil {
		return nil, nil, err
	}
	arns := make([]string, len(list))
	for i, lb := range list {
		arns[i] = aws.ToString(lb.LoadBalancerArn)
	}
	found := map[string]tags{}
	return list, found, a.readTags(ctx, arns, arnsPerCall, found)
}

func (a account) targetGroups(ctx context.Context) ([]elbtypes.TargetGroup, map[string]tags, error) {
	list, err := all(func(token *string) ([]elbtypes.TargetGroup, *string, error) {
		out, err := a.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{Marker: token, PageSize: new(elbPage)})
		if err != nil {
			return nil, nil, err
		}
		return out.TargetGroups, out.NextMarker, nil
	})
	if err != nil {
		return nil, nil, err
	}
	arns := make([]string, len(list))
	for i, group := range list {
		arns[i] = aws.ToString(group.TargetGroupArn)
	}
	found := map[string]tags{}
	return list, found, a.readTags(ctx, arns, arnsPerCall, found)
}

// readTags leaves out what was deleted since it was listed. One such ARN fails its whole batch.
func (a account) readTags(ctx context.Context, arns []string, perCall int, found map[string]tags) error {
	for batch := range slices.Chunk(arns, perCall) {
		out, err := a.elb.DescribeTags(ctx, &elb.DescribeTagsInput{ResourceArns: batch})
		switch {
		case awsx.NotFound(err) && len(batch) > 1:
			if err := a.readTags(ctx, batch, 1, found); err != nil {
				return err
			}
		case awsx.NotFound(err):
		case err != nil:
			return err
		default:
			for _, described := range out.TagDescriptions {
				t := tags{}
				for _, tag := range described.Tags {
					t[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
				}
				found[aws.ToString(described.ResourceArn)] = t
			}
		}
	}
	return nil
}

func (a account) instances(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Instance, error) {
	return all(func(token *string) (list []ec2types.Instance, _ *string, _ error) {
		out, err := a.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters, NextToken: token, MaxResults: new(ec2Page)})
		if err != nil {
			return nil, nil, err
		}
		for _, reservation := range out.Reservations {
			list = append(list, reservation.Instances...)
		}
		return list, out.NextToken, nil
	})
}

func (a account) securityGroups(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.SecurityGroup, error) {
	return all(func(token *string) ([]ec2types.SecurityGroup, *string, error) {
		out, err := a.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters, NextToken: token, MaxResults: new(ec2Page)})
		if err != nil {
			return nil, nil, err
		}
		return out.SecurityGroups, out.NextToken, nil
	})
}

func (a account) rules(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.SecurityGroupRule, error) {
	return all(func(token *string) ([]ec2types.SecurityGroupRule, *string, error) {
		out, err := a.ec2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: filters, NextToken: token, MaxResults: new(ec2Page)})
		if err != nil {
			return nil, nil, err
		}
		return out.SecurityGroupRules, out.NextToken, nil
	})
}

func (a account) volumes(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Volume, error) {
	return all(func(token *string) ([]ec2types.Volume, *string, error) {
		out, err := a.ec2.DescribeVolumes(ctx, &ec2.DescribeVolumesInput{Filters: filters, NextToken: token, MaxResults: new(volumePage)})
		if err != nil {
			return nil, nil, err
		}
		return out.Volumes, out.NextToken, nil
	})
}

func where(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}

func ec2Tags(list []ec2types.Tag) tags {
	t := tags{}
	for _, tag := range list {
		t[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return t
}

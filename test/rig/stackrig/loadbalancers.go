package stackrig

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// LoadBalancers is the AWS side of one cluster's load balancer controller. For each Service, Ingress or group
// it keeps a security group, a target group and a load balancer of one name, tagged as the real one does.
type LoadBalancers struct {
	cluster string
	ec2     *ec2.Client
	eks     *eks.Client
	elb     *elb.Client
}

// LoadBalancers gives the controller's AWS side for the EKS cluster of that name.
func (r *Rig) LoadBalancers(cluster string) LoadBalancers {
	cfg := r.Config()
	return LoadBalancers{cluster, ec2.NewFromConfig(cfg), eks.NewFromConfig(cfg), elb.NewFromConfig(cfg)}
}

// Resources is what the controller has in AWS, by ARN or id.
type Resources struct{ LoadBalancers, TargetGroups, SecurityGroups []string }

// Count is how many there are of all kinds.
func (r Resources) Count() int {
	return len(r.LoadBalancers) + len(r.TargetGroups) + len(r.SecurityGroups)
}

// All finds what this cluster's controller has made. It goes by name, where the product goes by tag.
func (l LoadBalancers) All(ctx context.Context) (Resources, error) { return l.find(ctx, l.prefix()) }

// Create makes the resources of an "Ingress" or "Service", given as "namespace/name", unless they exist.
func (l LoadBalancers) Create(ctx context.Context, kind, path string) error {
	name := l.name(kind, path)
	if existing, err := l.find(ctx, name); err != nil || len(existing.LoadBalancers) > 0 {
		return err
	}
	cluster, err := l.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &l.cluster})
	if err != nil {
		return err
	}
	network := cluster.Cluster.ResourcesVpcConfig
	var elbTags []elbtypes.Tag
	var ec2Tags []ec2types.Tag
	for key, value := range map[string]string{"elbv2.k8s.aws/cluster": l.cluster, strings.ToLower(kind) + ".k8s.aws/stack": path} {
		elbTags = append(elbTags, elbtypes.Tag{Key: &key, Value: &value})
		ec2Tags = append(ec2Tags, ec2types.Tag{Key: &key, Value: &value})
	}

	// Once begun it is finished, or a retry would find half of it.
	ctx = context.WithoutCancel(ctx)
	group, err := l.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &name, Description: &path, VpcId: network.VpcId,
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: ec2Tags}},
	})
	if err != nil {
		return err
	}
	if _, err := l.elb.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
		Name: &name, VpcId: network.VpcId, Protocol: elbtypes.ProtocolEnumHttp, Port: aws.Int32(80), Tags: elbTags,
	}); err != nil {
		return err
	}
	_, err = l.elb.CreateLoadBalancer(ctx, &elb.CreateLoadBalancerInput{
		Name: &name, Subnets: network.SubnetIds, SecurityGroups: []string{*group.GroupId}, Tags: elbTags,
	})
	return err
}

func (l LoadBalancers) create(ctx context.Context, o *unstructured.Unstructured) error {
	return l.Create(ctx, o.GetKind(), kuberig.Stack(o))
}

func (l LoadBalancers) remove(ctx context.Context, o *unstructured.Unstructured) error {
	found, err := l.find(ctx, l.name(o.GetKind(), kuberig.Stack(o)))
	if err != nil {
		return err
	}
	for _, arn := range found.LoadBalancers {
		if _, err := l.elb.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &arn}); err != nil {
			return err
		}
	}
	for _, arn := range found.TargetGroups {
		if _, err := l.elb.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &arn}); err != nil {
			return err
		}
	}
	for _, id := range found.SecurityGroups {
		if _, err := l.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id}); err != nil {
			return err
		}
	}
	return nil
}

func (l LoadBalancers) find(ctx context.Context, prefix string) (found Resources, err error) {
	balancers := elb.NewDescribeLoadBalancersPaginator(l.elb, &elb.DescribeLoadBalancersInput{})
	for balancers.HasMorePages() {
		page, err := balancers.NextPage(ctx)
		if err != nil {
			return found, err
		}
		for _, b := range page.LoadBalancers {
			if strings.HasPrefix(*b.LoadBalancerName, prefix) {
				found.LoadBalancers = append(found.LoadBalancers, *b.LoadBalancerArn)
			}
		}
	}
	targets, err := l.elb.DescribeTargetGroups(ctx, &elb.DescribeTargetGroupsInput{}) // moto gives them in one page
	if err != nil {
		return found, err
	}
	for _, t := range targets.TargetGroups {
		if strings.HasPrefix(*t.TargetGroupName, prefix) {
			found.TargetGroups = append(found.TargetGroups, *t.TargetGroupArn)
		}
	}
	groups, err := l.ec2.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{
		Filters: []ec2types.Filter{{Name: aws.String("group-name"), Values: []string{prefix + "*"}}},
	})
	if err != nil {
		return found, err
	}
	for _, g := range groups.SecurityGroups {
		found.SecurityGroups = append(found.SecurityGroups, *g.GroupId)
	}
	return found, nil
}

func (l LoadBalancers) prefix() string { return "k8s-" + digest(l.cluster) + "-" }

func (l LoadBalancers) name(kind, path string) string { return l.prefix() + digest(kind+"/"+path) }

func digest(text string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(text))) }

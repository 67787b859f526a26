package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/garig"
)

// The rig has one accelerator.
var acceleratorInUse sync.Mutex

// accelerator gives the test an accelerator with 12 endpoints, more than one call can remove.
func (s *scenario) accelerator(looksUntilDeployed int) *garig.Accelerator {
	acceleratorInUse.Lock()
	s.t.Cleanup(acceleratorInUse.Unlock)
	accelerator := garig.New(looksUntilDeployed)
	for i := range 12 {
		accelerator.Add(fmt.Sprint("endpoint-", i))
	}
	rig.Mount(garig.Service, accelerator)
	return accelerator
}

// publishHostname writes the load balancer's hostname parameter. The result says whether it still exists.
func (s *scenario) publishHostname() (exists func() bool) {
	client := ssm.NewFromConfig(rig.Config(), func(o *ssm.Options) { o.Region = registryRegion })
	name := "/" + s.name + "/alb-hostname-" + awsrig.Region
	_, err := client.PutParameter(s.t.Context(), &ssm.PutParameterInput{Name: &name, Value: new("lb.invalid"), Type: "String"})
	require.NoError(s.t, err)
	return func() bool {
		out, err := client.GetParameters(s.t.Context(), &ssm.GetParametersInput{Names: []string{name}})
		require.NoError(s.t, err)
		return len(out.Parameters) > 0
	}
}

func (s *scenario) protectLoadBalancer(on bool) {
	_, err := elb.NewFromConfig(rig.Config()).ModifyLoadBalancerAttributes(s.t.Context(), &elb.ModifyLoadBalancerAttributesInput{
		LoadBalancerArn: &s.inAWS().LoadBalancers[0],
		Attributes:      []elbtypes.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new(fmt.Sprint(on))}},
	})
	require.NoError(s.t, err)
}

func TestLoadBalancersWaitForTheAccelerator(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(inAWS))
	s.installShop()
	hostname := s.publishHostname()
	accelerator := s.accelerator(1)
	s.before(workflow.CheckAccelerator, func() error {
		ingress, err := s.Get(context.Background(), shopIngress)
		assert.True(t, err == nil && ingress.GetDeletionTimestamp() == nil, "the Ingress went before the accelerator was DEPLOYED")
		return nil
	})

	s.destroy()

	assert.True(t, accelerator.Drained())
	assert.Equal(t, 2, count(s.lastTeardown().States(), "Check accelerator"))
	assert.False(t, hostname())
	s.assertShopWent()
}

func TestWhenTheClusterIsGoneTheAWSStepsStillRun(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(inAWS).Set("ReleaseTimeout", giveUpAfter))
	s.installShop()
	hostname := s.publishHostname()
	accelerator := s.accelerator(0)
	_, err := eks.NewFromConfig(rig.Config()).DeleteCluster(t.Context(), &eks.DeleteClusterInput{Name: &s.name})
	require.NoError(t, err)

	result := s.destroy()

	assert.Empty(t, result.Removed)
	assert.True(t, accelerator.Drained())
	assert.False(t, hostname())
	assert.Zero(t, s.inAWS(), "what the cluster's controller left behind")
}

func TestDeletionProtectionIsRefusedBeforeAnythingChanges(t *testing.T) {
	s := begin(t)
	template := s.template(plain).Set("Quiesce", []string{"shop/store"}) // which would delete its pod
	for _, resource := range template.Resources {
		if resource.Type == "AWS::EKS::Cluster" {
			resource.Properties["DeletionProtection"] = true
		}
	}
	s.deploy(template)
	s.installShop()
	s.protectLoadBalancer(true)
	before := s.contents()

	reason := s.failToDestroy(report.DeletionProtected)

	assert.Contains(t, reason, "Cluster "+s.name)
	assert.Contains(t, reason, "Load balancer k8s-")
	assert.Equal(t, before, s.contents())
}

func TestLeftoversFailTheDeleteUnlessOnlyReported(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(plain).RetainNetwork().Set("Leftovers", "fail").Set("ReleaseTimeout", giveUpAfter))
	require.NoError(t, rig.LoadBalancers(s.name).Create(t.Context(), "Ingress", "shop/long-gone"))
	leftovers := s.inAWS()

	reason := s.failToDestroy(report.CloudLeftovers)
	assert.Contains(t, reason, "aws elbv2 delete-load-balancer")
	assert.Contains(t, reason, leftovers.LoadBalancers[0])

	s.override("--setting", "Leftovers=report")
	warnings := notes(s.destroy(), report.Warning)
	assert.Contains(t, warnings, leftovers.TargetGroups[0])
	assert.Contains(t, warnings, leftovers.SecurityGroups[0])
	assert.Equal(t, leftovers, s.inAWS())
}

func TestLeftoversAreDeletedOnRequestButNotAnotherClustersOrAnExcludedReleases(t *testing.T) {
	s := begin(t)
	s.deploy(s.template(inAWS).RetainNetwork().Set("EndpointGroupArn", nil).Set("ReleaseTimeout", giveUpAfter).Set("Exclude", []string{string(shop), string(balancer)}))
	s.installShop()
	inUse := s.inAWS()
	require.NoError(t, rig.LoadBalancers(s.name).Create(t.Context(), "Service", "shop/long-gone"))
	neighbour := s.name + "x"
	s.createClusterElsewhere(neighbour)
	require.NoError(t, rig.LoadBalancers(neighbour).Create(t.Context(), "Service", "shop/long-gone"))

	s.destroy()

	assert.Equal(t, inUse, s.inAWS())
	theirs, err := rig.LoadBalancers(neighbour).All(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 3, theirs.Count())
}

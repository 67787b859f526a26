package sweep

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

// deployedWith makes the stack's template hold one resource.
func (w *world) deployedWith(kind, physicalID, policy string) {
	w.Answer("GetTemplate", &cloudformation.GetTemplateOutput{
		TemplateBody: new(`{"Resources":{"Thing":{"Type":"` + kind + `","DeletionPolicy":"` + policy + `"}}}`),
	}, nil, -1)
	w.Answer("ListStackResources", &cloudformation.ListStackResourcesOutput{
		StackResourceSummaries: []cfntypes.StackResourceSummary{{LogicalResourceId: new("Thing"), PhysicalResourceId: &physicalID}},
	}, nil, -1)
}

func TestLoadBalancersAndInstancesGoUnlessTheyAreProtectedOrTakenOver(t *testing.T) {
	w := newWorld(t)
	node, theirs := w.Instance(vpcrig.KarpenterTags(w.cluster, "spot")), w.Instance(vpcrig.KarpenterTags(w.cluster+"-new", "spot"))
	orphan, takenOver, protected := w.Ingress(w.cluster, "shop/web"), w.Ingress(w.cluster, "shop/moved"), w.Ingress(w.cluster, "shop/safe")
	w.Target(orphan.Targets, node)
	w.Target(takenOver.Targets, theirs)
	w.Protect(protected.Balancer)
	classic, _ := w.ClassicBalancer(w.cluster, "shop/old")
	lookAlikes := append(w.Ingress(w.cluster+"-new", "shop/web").IDs(), theirs,
		w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/web").With("aws:cloudformation:stack-id", "arn")),
		vpcrig.New(t, w.config).LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/elsewhere")),
	)
	w.tearDown()

	w.succeed(object{"VpcGoes": "false", "Leftovers": "delete"})

	w.assertGone(append(orphan.IDs(), node, classic)...)
	w.assertKept(append(takenOver.IDs(), protected.IDs()...)...)
	w.assertKept(lookAlikes...)
	assert.Contains(t, w.stored().Text(), "of shop/moved is in use by healthy target "+theirs)
	assert.Contains(t, w.fail(object{"Leftovers": "delete"}), "of shop/safe has deletion protection. Next: turn the protection off, run")
}

func TestAfterAnUpdateOnlyTheClusterThatHasGoneIsSwept(t *testing.T) {
	w := newWorld(t)
	next, role := vpcrig.Unique("next"), w.Role()
	w.Cluster(next)
	old, current := w.Ingress(w.cluster, "shop/web"), w.Ingress(next, "shop/web")
	profile := w.InstanceProfile("eks-us-east-1-"+w.cluster+"-", role, nil)
	w.stackIs(cfntypes.StackStatusUpdateCompleteCleanupInProgress)
	w.clustersWere(next, w.cluster)
	properties := object{"Leftovers": "delete", "Roles": []string{role}}

	w.succeed(properties)
	assert.Empty(t, w.deletes(), "CloudFormation has not deleted the old cluster yet")

	w.DeleteCluster(w.cluster)
	w.succeed(properties)
	w.assertGone(old.IDs()...)
	w.assertKept(append(current.IDs(), profile)...)
}

func TestGuardDutyStaysInAVPCThatTheDeployedStackRetains(t *testing.T) {
	w := newWorld(t)
	endpoint, group := w.GuardDuty()
	w.deployedWith("AWS::EC2::VPC", w.VPC(), "Retain")
	w.tearDown()

	w.succeed(nil)

	w.assertKept(endpoint, group)
}

func TestTheWorkersOwnOrphanedInterfaceGoes(t *testing.T) {
	w := newWorld(t)
	ofAStack := tags{"aws:cloudformation:stack-id": stackID}
	group := w.SecurityGroup(ofAStack)
	ours, theirs := w.Interface("AWS Lambda VPC ENI-worker", nil, group), w.Interface("AWS Lambda VPC ENI-other", nil, w.SecurityGroup(ofAStack))
	w.tearDown()

	w.succeed(object{"WorkerSecurityGroupId": group})

	w.assertGone(ours)
	w.assertKept(theirs, group)
}

func TestRecordsGoFromAZoneThatGoesAndAreNamedInOneThatStays(t *testing.T) {
	w := newWorld(t)
	going, staying := w.Zone(), w.Zone()
	const tornDown, longGone = "k8s-torn-down-1.us-east-1.elb.amazonaws.com", "k8s-long-gone-1.elb.us-east-1.amazonaws.com"
	ours, theirs := w.Hostname(w.Ingress(w.cluster, "shop/web").Balancer), w.Hostname(w.Ingress(w.cluster+"-other", "shop/web").Balancer)
	for _, zone := range []vpcrig.Zone{going, staying} {
		zone.Publish("web", ours)
		zone.Publish("api", tornDown)
		zone.Publish("old", longGone)
		zone.Publish("theirs", theirs)
		zone.Marker("my-prefix-cname-web")
		zone.Record("by-hand", "CNAME", longGone)
	}
	before := staying.Names()
	w.record(leftover.Record{Cluster: leftover.Cluster{Hostnames: []string{tornDown}}})
	w.tearDown()
	properties := object{"VpcGoes": "false", "Leftovers": "delete", "HostedZones": []string{going.ID}}

	w.deployedWith("AWS::Route53::HostedZone", going.ID, "Retain")
	w.succeed(properties)
	require.Equal(t, before, going.Names(), "the deployed stack retains the zone")

	w.deployedWith("AWS::Route53::HostedZone", going.ID, "Delete")
	w.succeed(properties)

	assert.ElementsMatch(t, []string{"theirs", "cname-theirs", "by-hand"}, going.Names())
	assert.Equal(t, before, staying.Names())
	text := w.stored().Text()
	assert.Contains(t, text, "DNS record "+going.ID+"/theirs.example.com: of external-dns, with no tie to this cluster")
	assert.Contains(t, text, "DNS record "+staying.ID+"/web.example.com: for "+ours)
	assert.Contains(t, text, `--change-batch '{"Changes":[{"Action":"DELETE","ResourceRecordSet":{"AliasTarget":{"DNSName":"dualstack.`+tornDown)
	assert.NotContains(t, text, staying.ID+"/old")
	assert.NotContains(t, text, staying.ID+"/theirs")
}

package sweep

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/test/rig/vpcrig"
)

var inASharedVPC = object{"VpcGoes": "false"}

func TestEveryKindOfRemainsGoesAndThenTheVPCCan(t *testing.T) {
	w := newWorld(t)
	owned := vpcrig.Owned(w.cluster)
	service := w.ServiceGroup(w.cluster, "shop/web")
	traffic := w.NamedGroup("k8s-traffic-shop", "shared", tags{"elbv2.k8s.aws/cluster": w.cluster, "elbv2.k8s.aws/resource": "backend-sg"})
	endpoint, guardDuty := w.GuardDuty()
	remains := []string{
		w.group, service, traffic, endpoint, guardDuty, w.NamedGroup("GlobalAccelerator", "GlobalAccelerator configured SecurityGroup", nil),
		w.Rule(w.group, traffic, false), w.Rule(traffic, w.group, true),
		w.PodInterface("i-unknown", w.group),
		w.PodInterface("i-recorded"),
		w.Interface("aws-K8S-i-1", tags{"cluster.k8s.amazonaws.com/name": w.cluster}, service),
		w.Interface("aws-k8s-trunk-eni", owned.With("eks:eni:owner", "eks-vpc-resource-controller")),
		w.Interface("aws-k8s-branch-eni", owned),
		w.Interface("", tags{"eks:eks-cluster-name": w.cluster, "eks:kubernetes-cni-node-name": "i-2"}),
		w.Interface("AWS Lambda VPC ENI-kubectl", nil, w.group),
	}
	volume := w.Volume(nil)
	w.record(leftover.Record{Cluster: leftover.Cluster{Volumes: []string{volume}}})
	w.tearDown("i-recorded")
	require.Error(t, w.DeleteVPC())

	w.succeed(nil)

	w.assertGone(remains...)
	require.NoError(t, w.DeleteVPC())
	assert.Zero(t, w.pauses)
	text := w.stored().Text()
	assert.Contains(t, text, "Deleted 7 network interfaces: ")
	assert.Contains(t, text, "Deleted 5 security groups: ")
	assert.Contains(t, text, "Volume "+volume+": of a PersistentVolume (20 GiB) is still there. To remove it: aws ec2 delete-volume")
	w.assertKept(volume)
}

func TestLookAlikesSurvive(t *testing.T) {
	w := newWorld(t)
	longer := w.cluster + "-prod"
	theirGroup := w.Cluster(longer)
	ofAStack := tags{"aws:cloudformation:stack-id": "arn"}
	database, service := w.SecurityGroup(ofAStack), w.ServiceGroup(w.cluster, "shop/web")
	server := w.Instance(nil)
	attached := w.Interface("aws-K8S-"+server, tags{"cluster.k8s.amazonaws.com/name": w.cluster})
	w.Attach(attached, server)
	borrowed := w.SecurityGroup(vpcrig.IngressTags(w.cluster, "shop/web"))
	endpoint, guardDuty := w.GuardDuty()
	elsewhere := vpcrig.New(t, w.config)
	lookAlikes := []string{
		theirGroup, database, server, attached, borrowed, endpoint, guardDuty,
		w.NamedGroup("GlobalAccelerator", "in a shared VPC", nil),
		w.PodInterface("i-theirs", theirGroup),
		w.Interface("aws-K8S-i-1", tags{"cluster.k8s.amazonaws.com/name": longer}),
		w.Interface("aws-K8S-i-recorded", tags{"cluster.k8s.amazonaws.com/name": longer}),
		w.Interface("aws-k8s-trunk-eni", vpcrig.Owned(longer)),
		w.Interface("a fixed address", vpcrig.Owned(w.cluster)),
		w.Interface("aws-K8S-i-2", ofAStack.With("cluster.k8s.amazonaws.com/name", w.cluster)),
		w.ServiceGroup(longer, "shop/web"),
		w.SecurityGroup(vpcrig.IngressTags(longer, "shop/web")),
		w.SecurityGroup(vpcrig.Owned(w.cluster)),
		w.NamedGroup("k8s-elb-of-a-stack", "test", vpcrig.Owned(w.cluster).With("aws:cloudformation:stack-id", "arn")),
		w.Rule(database, theirGroup, false), w.Rule(database, borrowed, false),
		w.LoadBalancer(nil, borrowed),
		w.LoadBalancer(vpcrig.IngressTags(w.cluster, "shop/kept")),
		w.Instance(vpcrig.KarpenterTags(w.cluster, "kept")),
		elsewhere.ServiceGroup(w.cluster, "shop/web"),
	}
	remains := []string{w.group, service, w.Rule(database, service, false), w.PodInterface("i-recorded", w.group)}
	w.tearDown("i-recorded")

	w.succeed(inASharedVPC)

	w.assertGone(remains...)
	w.assertKept(lookAlikes...)
	assert.Contains(t, w.stored().Text(), "Network interface "+attached+`: "aws-K8S-`+server+`" is in use by instance `+server)
}

func TestGuardDutyStaysWhileAnotherClusterRunsInTheVPC(t *testing.T) {
	w := newWorld(t)
	other := vpcrig.Unique("other")
	w.Cluster(other)
	endpoint, group := w.GuardDuty()
	handMade := w.Endpoint("guardduty-data", nil)
	w.tearDown()

	w.succeed(nil)
	w.assertKept(endpoint, group)

	w.DeleteCluster(other)
	w.succeed(nil)
	w.assertGone(endpoint, group)
	w.assertKept(handMade)
}

func TestItWaitsForWhatAWSIsStillRemoving(t *testing.T) {
	w := newWorld(t)
	service, accelerator := w.ServiceGroup(w.cluster, "shop/web"), w.NamedGroup("GlobalAccelerator", "test", nil)
	w.HeldInterface("interface", "ELB a0123", 2, service)
	w.HeldInterface("global_accelerator_managed", "Global Accelerator", 3, accelerator)
	w.HeldInterface("lambda", "AWS Lambda VPC ENI-kubectl", 5, w.group)
	w.tearDown()

	w.succeed(nil)

	assert.Positive(t, w.pauses)
	assert.Equal(t, []string{"DeleteSecurityGroup", "DeleteSecurityGroup", "DeleteSecurityGroup"}, w.deletes(), "none was tried early")
	assert.NoError(t, w.DeleteVPC())
}

func TestWhenTheTimeIsUpOnlyItsOwnLeftoversFailIt(t *testing.T) {
	w := newWorld(t)
	slow := w.HeldInterface("interface", "ELB a0123", 1000)
	w.tearDown()
	w.succeed(nil)
	assert.Greater(t, w.pauses, maxPauses)
	assert.Contains(t, w.stored().Text(), slow+`: "ELB a0123" is still being removed by AWS`)

	service := w.ServiceGroup(w.cluster, "shop/web")
	holder := w.HeldInterface("interface", "ELB a4567", 1000, service)
	assert.Contains(t, w.fail(nil), "Security group "+service+" of shop/web is still there: network interface "+holder+" needs it.")
}

func TestFailuresAreJoinedAndHoldBackOnlyWhatTheyUse(t *testing.T) {
	w := newWorld(t)
	refused, free := w.PodInterface("i-1", w.group), w.ServiceGroup(w.cluster, "shop/free")
	server := w.Instance(nil)
	attached := w.Interface("aws-K8S-"+server, tags{"cluster.k8s.amazonaws.com/name": w.cluster})
	w.Attach(attached, server)
	classic, _ := w.ClassicBalancer(w.cluster, "shop/old")
	endpoint, _ := w.GuardDuty()
	w.tearDown()
	w.Refuse("DeleteNetworkInterface", "UnauthorizedOperation", -1)
	w.Answer("DeleteVpcEndpoints", &ec2.DeleteVpcEndpointsOutput{Unsuccessful: []ec2types.UnsuccessfulItem{{
		Error: &ec2types.UnsuccessfulItemError{Code: new("OperationNotPermitted"), Message: new("no")},
	}}}, nil, -1)

	reason := w.fail(nil)

	w.assertGone(free)
	w.assertKept(attached, classic)
	for _, want := range []string{
		"Next: run `aws elb delete-load-balancer --load-balancer-name " + classic + " --region us-east-1`.",
		"VPC endpoint " + endpoint + " of GuardDuty is still there: OperationNotPermitted: no.",
		refused + ` "aws-K8S-i-1" is still there: DeleteNetworkInterface answered UnauthorizedOperation`,
		"is in use by instance " + server + ". Next: remove what uses it, run `aws ec2 delete-network-interface --network-interface-id " + attached,
		"Security group " + w.group + " of the cluster itself is still there: network interface " + refused + " needs it.",
		"Then delete the stack again. More: helm-teardown leftovers --stack shop",
	} {
		assert.Contains(t, reason, want)
	}
	assert.Zero(t, w.pauses, "waiting would cure none of it")
	assert.False(t, w.stored().Succeeded)
}

func TestItRetriesAndTakesAlreadyGoneForDone(t *testing.T) {
	w := newWorld(t)
	w.PodInterface("i-1", w.group)
	w.tearDown()
	scripted := w.Intercept
	w.Intercept = func(operation string, input any) (any, error) {
		// Someone else is faster, and IAM can no longer tell the interface's VPC.
		if in, ok := input.(*ec2.DeleteNetworkInterfaceInput); ok {
			_, err := w.EC2.DeleteNetworkInterface(t.Context(), in)
			require.NoError(t, err)
			return nil, vpcrig.Error("UnauthorizedOperation")
		}
		return scripted(operation, input)
	}
	w.Refuse("DeleteSecurityGroup", "DependencyViolation", 2)
	w.Refuse("DescribeNetworkInterfaces", "RequestLimitExceeded", 1)

	w.succeed(nil)

	assert.NoError(t, w.DeleteVPC())
	assert.NotContains(t, w.stored().Text(), "network interface", "it did not delete that one")
}

func TestAFailedListingIsNeverAnEmptyOne(t *testing.T) {
	w := newWorld(t)
	w.ServiceGroup(w.cluster, "shop/web")
	w.tearDown()
	for _, operation := range []string{"DescribeStacks", "GetLogEvents", "DescribeCluster", "DescribeNetworkInterfaces", "DescribeVpcEndpoints"} {
		w.Refuse(operation, "AccessDenied", 2)
		assert.Regexp(t, "^AccessDenied: Could not .*"+operation+" answered AccessDenied", w.fail(nil))
		w.succeed(object{"Mode": "report"})
		assert.Contains(t, w.stored().Text(), "Could not check")
	}
	assert.Empty(t, w.deletes())
}

func TestInstanceProfilesAndLaunchTemplatesGoOnlyUnderLeftoversDelete(t *testing.T) {
	w := newWorld(t)
	role, otherRole, karpenter := w.Role(), w.Role(), vpcrig.NodeClassTags(w.cluster, "us-east-1")
	blocking, autoMode := w.InstanceProfile(w.cluster+"_", role, karpenter), w.InstanceProfile("eks-us-east-1-"+w.cluster+"-", role, nil)
	remains := []string{blocking, autoMode, w.InstanceProfile(w.cluster+"_", otherRole, karpenter), w.LaunchTemplate(karpenter)}
	own, unknown := w.InstanceProfile("eks-own", role, nil), w.InstanceProfile("bastion", role, nil)
	lookAlikes := []string{
		own, unknown, w.InstanceProfile("eks-NodeProfile-", role, nil),
		w.InstanceProfile("eks-", otherRole, nil),
		w.InstanceProfile(w.cluster+"_", otherRole, vpcrig.NodeClassTags(w.cluster, "eu-west-1")),
		w.InstanceProfile(w.cluster+"_prod_", otherRole, vpcrig.NodeClassTags(w.cluster+"_prod", "us-east-1")),
		w.LaunchTemplate(vpcrig.NodeClassTags(w.cluster+"-prod", "us-east-1")),
		w.LaunchTemplate(vpcrig.Owned(w.cluster).With("eks:nodegroup-name", "system")),
	}
	w.tearDown()
	properties := object{"Roles": []string{role}, "InstanceProfiles": []string{own}}

	reason := w.fail(properties)
	assert.Contains(t, reason, "Instance profile "+autoMode+" of EKS with role "+role+" is still there.")
	assert.Contains(t, reason, "run `aws iam remove-role-from-instance-profile --instance-profile-name "+blocking+" --role-name "+role+
		" --region us-east-1 && aws iam delete-instance-profile --instance-profile-name "+blocking+" --region us-east-1`")
	assert.Len(t, w.stored().Causes, 2, "the others block nothing")
	assert.Greater(t, w.pauses, maxPauses, "EKS may still remove its own")

	properties["Leftovers"] = "delete"
	w.record(leftover.Record{Leftovers: settings.LeftoversReport})
	w.fail(properties)
	assert.Empty(t, w.deletes(), "an override has withdrawn it")

	w.record(leftover.Record{Leftovers: settings.LeftoversDelete})
	w.succeed(properties)
	w.assertGone(remains...)
	w.assertKept(lookAlikes...)
	assert.Contains(t, w.stored().Text(), "Instance profile "+unknown+": of no known owner with role "+role)
	assert.NotContains(t, w.stored().Text(), own)
}

func TestTheProfileOfAnotherClustersNodesStaysAndFailsNothing(t *testing.T) {
	w := newWorld(t)
	role := w.Role()
	theirs, roleless := w.InstanceProfile("eks-", role, tags{"eks:cluster-name": w.cluster}), w.InstanceProfile("eks-", "", nil)
	node := vpcrig.New(t, w.config).InstanceWith(theirs)
	w.tearDown()

	w.succeed(object{"Roles": []string{role, ""}, "Leftovers": "delete"})

	w.assertKept(theirs, roleless)
	assert.Contains(t, w.stored().Text(), theirs+": of EKS with role "+role+" is in use by instance "+node)
}

func TestWhatBlocksTheVPCWithNoTieIsNamedAndKept(t *testing.T) {
	w := newWorld(t)
	group, eni := w.NamedGroup("by-hand", "test", nil), w.PodInterface("i-unknown")
	ofTheStack := w.SecurityGroup(tags{"aws:cloudformation:stack-id": stackID})
	w.tearDown()

	w.succeed(nil)

	assert.Empty(t, w.deletes())
	assert.Contains(t, w.stored().Text(), "Security group "+group+`: "by-hand" of no known owner`)
	assert.Contains(t, w.stored().Text(), "Network interface "+eni+`: "aws-K8S-i-unknown" of no known owner`)
	assert.NotContains(t, w.stored().Text(), ofTheStack)

	w.succeed(inASharedVPC)
	assert.Empty(t, w.stored().Notes)
}

func TestModeReportOnlyNames(t *testing.T) {
	w := newWorld(t)
	leaked := w.PodInterface("i-1", w.group)
	w.HeldInterface("interface", "ELB a0123", 1000)
	w.tearDown()

	w.succeed(object{"Mode": " Report ", "Leftovers": "delete"})

	assert.Empty(t, w.deletes())
	assert.Zero(t, w.pauses)
	assert.Contains(t, w.stored().Text(), "To remove it: aws ec2 delete-network-interface --network-interface-id "+leaked)
	assert.Contains(t, w.stored().Text(), "To remove it: aws ec2 delete-security-group --group-id "+w.group)
}

package infra_test

import (
	"os"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

// kubectlCluster is an imported cluster that takes charts and patches, and adds no resource to the stack.
func kubectlCluster(scope constructs.Construct, name string) awseksv2.ICluster {
	return clusterNamed(scope, name, &name)
}

func clusterNamed(scope constructs.Construct, id string, name *string) awseksv2.ICluster {
	return awseksv2.Cluster_FromClusterAttributes(scope, &id, &awseksv2.ClusterAttributes{
		ClusterName: name,
		KubectlProvider: awseksv2.KubectlProvider_FromKubectlProviderAttributes(scope, new(id+"Provider"), &awseksv2.KubectlProviderAttributes{
			ServiceToken: new("arn:aws:lambda:us-east-1:123456789012:function:kubectl"),
		}),
	})
}

func chart(scope constructs.Construct, cluster awseksv2.ICluster, release string, after ...constructs.IDependable) awseksv2.HelmChart {
	c := awseksv2.NewHelmChart(scope, &release, &awseksv2.HelmChartProps{Cluster: cluster, Chart: &release, Release: &release, Namespace: new("shop")})
	c.Node().AddDependency(after...)
	return c
}

func patch(scope constructs.Construct, cluster awseksv2.ICluster, id, namespace, object string, after ...constructs.IDependable) awseksv2.KubernetesPatch {
	p := awseksv2.NewKubernetesPatch(scope, &id, &awseksv2.KubernetesPatchProps{
		Cluster: cluster, ResourceName: &object, ResourceNamespace: &namespace, ApplyPatch: &map[string]any{}, RestorePatch: &map[string]any{},
	})
	p.Node().AddDependency(after...)
	return p
}

// goesBefore reports whether CloudFormation is sure to delete the first resource before the second.
func (tpl template) goesBefore(first, second string) bool {
	return reach(tpl.needs(), tpl.id(first))[tpl.id(second)]
}

func TestWhatWouldFailAfterTheTeardownOrBlockItGoesFirst(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	emptied := raw(a.stack, "EmptiedGroup", "AWS::GlobalAccelerator::EndpointGroup", nil)
	teardown := a.teardown(a.stack, props{Cluster: cluster, EndpointGroupArn: *emptied.Ref()})
	web := chart(a.stack, cluster, "web", patch(a.stack, cluster, "DefaultClass", "default", "storageclass/fast"))
	patch(a.stack, cluster, "OfEKSsClass", "default", "storageclass/gp2", web)
	patch(a.stack, cluster, "OfAChart", "shop", "deployment/web", web)
	patch(a.stack, cluster, "OfAnInstaller", "shop", "service/coredns")
	patch(a.stack, cluster, "OfEKS", "kube-system", "deployment/coredns")
	service := raw(a.stack, "Service", "AWS::EC2::VPCEndpointService", nil)
	raw(a.stack, "Permissions", "AWS::EC2::VPCEndpointServicePermissions", map[string]any{"ServiceId": service.Ref()})
	raw(a.stack, "RestLink", "AWS::ApiGateway::VpcLink", nil)
	raw(a.stack, "HttpLink", "AWS::ApiGatewayV2::VpcLink", nil)
	raw(a.stack, "OtherGroup", "AWS::GlobalAccelerator::EndpointGroup", nil)

	tpl := a.synth(a.stack)

	first := []string{
		"Shop/HttpLink", "Shop/OfAChart/Resource/Default", "Shop/OfAnInstaller/Resource/Default",
		"Shop/OtherGroup", "Shop/Permissions", "Shop/RestLink", "Shop/Service",
	}
	assert.Equal(t, first, tpl.unordered(tpl.id(teardownPath)), "all else goes after the teardown")
	for _, path := range first {
		assert.True(t, tpl.goesBefore(path, teardownPath), path)
	}
	assert.NotRegexp(t, "goesLate|cycle", warnings(teardown))
}

func TestAnOrderThatCannotBeHadIsNamed(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	chart(a.stack, cluster, "late", patch(a.stack, cluster, "Patch", "shop", "deployment/web", chart(a.stack, cluster, "web")))
	teardown.Node().AddDependency(raw(a.stack, "Service", "AWS::EC2::VPCEndpointService", nil))
	raw(awscdk.NewNestedStack(a.stack, new("Api"), nil), "Link", "AWS::ApiGateway::VpcLink", nil)
	mixed := awscdk.NewNestedStack(a.stack, new("Mixed"), nil)
	patch(mixed, cluster, "Patch", "shop", "deployment/queue", chart(mixed, cluster, "queue"))
	raw(mixed, "Nodes", "AWS::EKS::Nodegroup", nil)

	tpl := a.synth(a.stack)

	assert.True(t, tpl.goesBefore("/Patch/Resource/Default", teardownPath))
	assert.True(t, tpl.goesBefore("/Api.NestedStackResource", teardownPath))
	assert.True(t, tpl.goesBefore(teardownPath, "/Mixed.NestedStackResource"))
	assert.Contains(t, warnings(teardown), "Shop/late/Resource/Default depends on the teardown")
	assert.Contains(t, warnings(teardown), "Shop/Service should be deleted before the teardown, but the teardown depends on it")
	assert.Contains(t, warnings(teardown), "Shop/Mixed/Patch/Resource/Default should be deleted before the teardown, but its nested stack")
}

func TestAResourceWithAConditionIsOrderedByAReference(t *testing.T) {
	a := newApp(t)
	cluster := importedCluster(a.stack)
	inner := awscdk.NewNestedStack(a.stack, new("Inner"), nil)
	a.teardown(a.stack, props{Cluster: cluster})
	a.teardown(inner, props{Cluster: cluster, ProjectName: "inner"})
	wanted := awscdk.NewCfnCondition(a.stack, new("Wanted"), &awscdk.CfnConditionProps{
		Expression: awscdk.Fn_ConditionEquals(awscdk.NewCfnParameter(a.stack, new("Want"), nil).ValueAsString(), "yes"),
	})
	addon(a.stack, "Csi", new("prod")).CfnOptions().SetCondition(wanted)
	raw(a.stack, "Address", "AWS::EC2::EIP", nil).CfnOptions().SetCondition(wanted)

	tpl := a.synth(a.stack)

	for _, r := range tpl.Resources {
		assert.NotContains(t, r.DependsOn, "Csi")
		assert.NotContains(t, r.DependsOn, "Address")
	}
	assert.Contains(t, encode(tpl.at(teardownPath).Properties), `{"Fn::If":["Wanted",{"Ref":"Csi"},""]}`)
	assert.True(t, tpl.goesBefore(preflightPath, "Shop/Address"))
	content, err := os.ReadFile(tpl.file)
	require.NoError(t, err)
	assert.Contains(t, string(content), `"DependsOnIfCreatedCsi"`, "a nested stack refers to it in its metadata")
	cdktest.Lint(t, tpl.file, "--ignore-checks", "W3005")
}

func TestTeardownsInNestedStacksGoBeforeTheirParentsAndBesideEachOther(t *testing.T) {
	a := newApp(t)
	cluster := kubectlCluster(a.stack, "prod")
	a.teardown(a.stack, props{Cluster: cluster})
	chart(a.stack, cluster, "controller")
	for _, id := range []string{"A", "B"} {
		inner := awscdk.NewNestedStack(a.stack, &id, nil)
		a.teardown(inner, props{Cluster: cluster})
		chart(inner, cluster, "web")
	}

	tpl := a.synth(a.stack)

	assert.True(t, tpl.goesBefore("/A.NestedStackResource", teardownPath))
	assert.True(t, tpl.goesBefore("/B.NestedStackResource", teardownPath))
	assert.Equal(t, []string{"Shop/B.NestedStack/B.NestedStackResource"}, tpl.unordered(tpl.id("/A.NestedStackResource")))
	assert.Equal(t, []string{"Shop/A.NestedStack/A.NestedStackResource"}, tpl.unordered(tpl.id("/B.NestedStackResource")))
	assert.Equal(t, `[{"name":"controller","namespace":"shop","needs":[]}]`, tpl.at(teardownPath).Properties["Releases"])
}

func TestAParentsTeardownGoesBeforeWhatUsesANestedClusterThatHasItsOwn(t *testing.T) {
	a := newApp(t)
	platform := awscdk.NewNestedStack(a.stack, new("Platform"), nil)
	cluster := v2Cluster(platform, awseksv2.ClusterProps{})
	a.teardown(platform, props{Cluster: cluster})
	a.teardown(a.stack, props{Cluster: cluster})
	addon(a.stack, "Csi", cluster.ClusterName())

	tpl := a.synth(a.stack)

	assert.Empty(t, tpl.unordered(tpl.id(teardownPath)))
}

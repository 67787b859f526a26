package infra_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsapigateway"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsecs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func allow(role awsiam.IRole, resource *string) {
	role.AddToPrincipalPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions: jsii.Strings("sqs:ReceiveMessage"), Resources: &[]*string{resource},
	}))
}

func newRole(scope constructs.Construct, id, service string) awsiam.Role {
	return awsiam.NewRole(scope, &id, &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(&service, nil)})
}

func addon(scope constructs.Construct, id string, cluster *string) awseks.CfnAddon {
	return awseks.NewCfnAddon(scope, &id, &awseks.CfnAddonProps{ClusterName: cluster, AddonName: &id})
}

// addSurroundings adds what controllers and workloads rely on without any chart referring to it.
func addSurroundings(stack awscdk.Stack, cluster *string) {
	controller := newRole(stack, "ControllerRole", "pods.eks.amazonaws.com")
	allow(controller, awscdk.Token_AsString(raw(stack, "Interruptions", "AWS::SQS::Queue", nil).GetAtt(new("Arn"), ""), nil))
	awseks.NewCfnPodIdentityAssociation(stack, new("Identity"), &awseks.CfnPodIdentityAssociationProps{
		ClusterName: cluster, Namespace: new("kube-system"), ServiceAccount: new("controller"), RoleArn: controller.RoleArn(),
	})
	addon(stack, "Csi", cluster)
	nodes := newRole(stack, "KarpenterNodes", "ec2.amazonaws.com")
	awsiam.NewInstanceProfile(stack, new("KarpenterProfile"), &awsiam.InstanceProfileProps{Role: nodes})
	awseks.NewCfnAccessEntry(stack, new("KarpenterAccess"), &awseks.CfnAccessEntryProps{ClusterName: cluster, PrincipalArn: nodes.RoleArn()})
	allow(newRole(stack, "RoleOnlyTheInstallerKnows", "pods.eks.amazonaws.com"), new("*"))
	allow(awsiam.Role_FromRoleName(stack, new("ImportedRole"), new("controller"), nil), new("*"))
	raw(stack, "Certificate", "AWS::CertificateManager::Certificate", nil)
	raw(stack, "Zone", "AWS::Route53::HostedZone", nil)
	raw(stack, "MountTarget", "AWS::EFS::MountTarget", nil)
	raw(stack, "TypeThatIsNotKnown", "Example::Storage::Share", nil)
}

func addV1Workloads(stack awscdk.Stack, cluster awseks.ICluster) {
	awseks.NewHelmChart(stack, new("Chart"), &awseks.HelmChartProps{Cluster: cluster, Chart: new("web")})
	cluster.AddManifest(new("Manifest"), &map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "web"}})
	allow(cluster.AddServiceAccount(new("Account"), nil).Role(), new("*"))
}

func addV2Workloads(stack awscdk.Stack, cluster awseksv2.ICluster) {
	awseksv2.NewHelmChart(stack, new("Chart"), &awseksv2.HelmChartProps{Cluster: cluster, Chart: new("web")})
	cluster.AddManifest(new("Manifest"), &map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": "web"}})
	allow(cluster.AddServiceAccount(new("Account"), nil).Role(), new("*"))
}

// A flavour makes a cluster, and returns what to add to it once the teardown exists.
type flavour func(stack awscdk.Stack) (props infra.HelmTeardownProps, later func())

func createdV1(props awseks.ClusterProps) flavour {
	return func(stack awscdk.Stack) (infra.HelmTeardownProps, func()) {
		props.AlbController = &awseks.AlbControllerOptions{Version: awseks.AlbControllerVersion_V2_8_2()}
		cluster := v1Cluster(stack, props)
		return infra.HelmTeardownProps{Cluster: cluster}, func() {
			addV1Workloads(stack, cluster)
			cluster.AddFargateProfile(new("Fargate"), &awseks.FargateProfileOptions{Selectors: &[]*awseks.Selector{{Namespace: new("web")}}})
			cluster.AddAutoScalingGroupCapacity(new("Nodes"), &awseks.AutoScalingGroupCapacityOptions{InstanceType: awsec2.NewInstanceType(new("m5.large"))})
		}
	}
}

func createdV2(props awseksv2.ClusterProps) flavour {
	return func(stack awscdk.Stack) (infra.HelmTeardownProps, func()) {
		cluster := v2WithKubectl(stack, props)
		return infra.HelmTeardownProps{Cluster: cluster}, func() {
			addV2Workloads(stack, cluster)
			awseksv2.NewAlbController(stack, new("Alb"), &awseksv2.AlbControllerProps{Cluster: cluster, Version: awseksv2.AlbControllerVersion_V2_8_2()})
			cluster.AddNodegroupCapacity(new("Nodes"), nil)
			cluster.AddFargateProfile(new("Fargate"), &awseksv2.FargateProfileOptions{Selectors: &[]*awseksv2.Selector{{Namespace: new("web")}}})
			cluster.Vpc().AddInterfaceEndpoint(new("Eks"), &awsec2.InterfaceVpcEndpointOptions{Service: awsec2.InterfaceVpcEndpointAwsService_EKS()})
		}
	}
}

const oidcProvider = "arn:aws:iam::123456789012:oidc-provider/oidc.example.com/id/1"

func importedV1(stack awscdk.Stack) (infra.HelmTeardownProps, func()) {
	cluster := awseks.Cluster_FromClusterAttributes(stack, new("Cluster"), &awseks.ClusterAttributes{
		ClusterName: new("prod"), KubectlRoleArn: new("arn:aws:iam::123456789012:role/kubectl"), KubectlLayer: kubectlLayer(stack),
		OpenIdConnectProvider: awsiam.OpenIdConnectProvider_FromOpenIdConnectProviderArn(stack, new("Oidc"), new(oidcProvider)),
	})
	return infra.HelmTeardownProps{Cluster: cluster}, func() { addV1Workloads(stack, cluster) }
}

func importedPrivateV2(stack awscdk.Stack) (infra.HelmTeardownProps, func()) {
	cluster := awseksv2.Cluster_FromClusterAttributes(stack, new("Cluster"), &awseksv2.ClusterAttributes{
		ClusterName: new("prod"), ClusterSecurityGroupId: new("sg-12345678"),
		OpenIdConnectProvider: awsiam.OpenIdConnectProvider_FromOpenIdConnectProviderArn(stack, new("Oidc"), new(oidcProvider)),
		KubectlProvider: awseksv2.KubectlProvider_FromKubectlProviderAttributes(stack, new("Provider"), &awseksv2.KubectlProviderAttributes{
			ServiceToken: new("arn:aws:lambda:us-east-1:123456789012:function:kubectl"),
		}),
	})
	return infra.HelmTeardownProps{Cluster: cluster, Vpc: newVpc(stack)}, func() { addV2Workloads(stack, cluster) }
}

func TestNothingTheTeardownNeedsCanBeDeletedAlongsideIt(t *testing.T) {
	cdktest.Need(t)
	for name, c := range map[string]struct {
		flavour                  flavour
		inVpc, awsAuth, imported bool
	}{
		"awseks, aws-auth":           {flavour: createdV1(awseks.ClusterProps{}), awsAuth: true},
		"awseks, private":            {flavour: createdV1(awseks.ClusterProps{EndpointAccess: awseks.EndpointAccess_PRIVATE(), AuthenticationMode: awseks.AuthenticationMode_API_AND_CONFIG_MAP}), inVpc: true},
		"awseks, imported":           {flavour: importedV1, imported: true},
		"awseksv2, public":           {flavour: createdV2(awseksv2.ClusterProps{EndpointAccess: awseksv2.EndpointAccess_PUBLIC()})},
		"awseksv2, private":          {flavour: createdV2(awseksv2.ClusterProps{EndpointAccess: awseksv2.EndpointAccess_PRIVATE()}), inVpc: true},
		"awseksv2, imported private": {flavour: importedPrivateV2, inVpc: true, imported: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, map[string]any{ // flags that a new CDK app has, and that add or reshape resources
				"@aws-cdk/aws-iam:minimizePolicies": true, "@aws-cdk/aws-ec2:restrictDefaultSecurityGroup": true, "@aws-cdk/aws-lambda:useCdkManagedLogGroup": true,
			})
			props, later := c.flavour(a.stack)
			teardown := a.teardown(a.stack, props)
			later()
			addSurroundings(a.stack, props.Cluster.ClusterName())

			tpl := a.synth(a.stack)

			assert.Empty(t, tpl.unordered(tpl.id(teardownPath)))
			assert.Equal(t, c.inVpc, tpl.at(workerPath).Properties["VpcConfig"] != nil)
			assert.Equal(t, c.imported, strings.Contains(warnings(teardown), "imported"))
			assert.Equal(t, c.imported, tpl.at(teardownPath).Properties["Scope"] == "declared")
			access := "/Teardown/Access"
			if c.awsAuth {
				access = "/AwsAuth/manifest/Resource/Default"
			}
			assert.Contains(t, encode(tpl.at(access).Properties), tpl.id("/Worker/Role/Resource"))
			assert.False(t, slices.ContainsFunc(tpl.unordered(tpl.id(preflightPath)), func(path string) bool {
				return strings.HasSuffix(path, access) || strings.Contains(path, "Subnet") || strings.Contains(path, "/Teardown/Worker")
			}), "preflight waits for access and the network")
		})
	}
}

// lateAddon adds an add-on from an aspect that runs as late as any can.
type lateAddon struct{ done bool }

func (l *lateAddon) Visit(node constructs.IConstruct) {
	if !l.done {
		l.done = true
		addon(awscdk.Stack_Of(node), "Late", new("prod"))
	}
}

func TestWhatAnAspectAddsCounts(t *testing.T) {
	a := newApp(t)
	a.teardown(a.stack, infra.HelmTeardownProps{Cluster: importedCluster(a.stack)})
	anchor := constructs.NewConstruct(a.stack, new("Anchor"))
	awscdk.Aspects_Of(anchor).Add(&lateAddon{}, &awscdk.AspectOptions{Priority: awscdk.AspectPriority_READONLY()})

	tpl := a.synth(a.stack)
	assert.Contains(t, tpl.at(teardownPath).DependsOn, tpl.id("Shop/Late"))
}

func TestTheInstallTriggerFollowsTheTeardownWithoutACycle(t *testing.T) {
	a := newApp(t)
	teardown := a.teardown(a.stack, infra.HelmTeardownProps{Cluster: importedCluster(a.stack)})
	installer := constructs.NewConstruct(a.stack, new("Installer"))
	machine := newMachine(installer, teardown.FenceCheck(installer, "Fence").Next(awsstepfunctions.NewSucceed(installer, new("Done"), nil)))
	trigger := raw(installer, "Trigger", "Custom::Install", map[string]any{"Machine": machine.StateMachineArn()})
	teardown.SetInstallStateMachine(machine)
	teardown.AddInstallTrigger(installer)
	addon(a.stack, "ByRef", new("prod")).SetConfigurationValues(trigger.Ref())
	addon(a.stack, "BySub", awscdk.Fn_Sub(new("${ByRef.Arn}"), nil))
	addon(a.stack, "ByDependency", new("prod")).Node().AddDependency(teardown)

	tpl := a.synth(a.stack)

	assert.Contains(t, tpl.at("/Trigger").DependsOn, tpl.id(teardownPath))
	assert.Equal(t, []string{"Shop/ByDependency", "Shop/ByRef", "Shop/BySub", "Shop/Installer/Trigger"}, tpl.unordered(tpl.id(teardownPath)))
	for _, path := range []string{"Shop/ByDependency", "Shop/ByRef", "Shop/BySub"} {
		assert.Contains(t, warnings(teardown), path+" depends on the teardown")
	}
}

func TestATriggerThatTheTeardownNeedsIsRefused(t *testing.T) {
	a := newApp(t)
	machine := newMachine(a.stack, awsstepfunctions.NewSucceed(a.stack, new("Done"), nil))
	a.teardown(a.stack, infra.HelmTeardownProps{Cluster: importedCluster(a.stack), InstallStateMachine: machine}).AddInstallTrigger(machine)
	assert.Contains(t, panicOf(func() { a.Synth(nil) }), "AddInstallTrigger: Shop/Install holds no resource")
}

func TestNestedStacksAreOrderedAsAWhole(t *testing.T) {
	a := newApp(t)
	cluster := v2Cluster(a.stack, awseksv2.ClusterProps{})
	inner, addons := awscdk.NewNestedStack(a.stack, new("Inner"), nil), awscdk.NewNestedStack(a.stack, new("Addons"), nil)
	teardown := a.teardown(inner, infra.HelmTeardownProps{Cluster: cluster})
	addon(addons, "Csi", new("prod"))
	installer := constructs.NewConstruct(a.stack, new("Installer"))
	teardown.SetInstallStateMachine(newMachine(installer, awsstepfunctions.NewSucceed(installer, new("Done"), nil)))
	raw(installer, "Trigger", "Custom::Install", nil)
	teardown.AddInstallTrigger(installer)

	root, nested := a.synth(a.stack), a.synth(inner)

	assert.Equal(t, []string{"Shop/Installer/Trigger"}, root.unordered(root.id("/Inner.NestedStackResource")))
	assert.Contains(t, root.at("/Trigger").DependsOn, root.id("/Inner.NestedStackResource"))
	assert.Empty(t, nested.unordered(nested.id(teardownPath)))
	assert.Equal(t, "false", nested.at(teardownPath).Properties["OwnsCluster"])
	assert.Contains(t, encode(nested.at("/OnEvent/Role/Resource").Properties), ":stack/*", "it has to describe the root")
}

func TestAClusterInAnotherStack(t *testing.T) {
	a := newApp(t)
	platform, addons := awscdk.NewStack(a.App, new("Platform"), nil), awscdk.NewStack(a.App, new("Addons"), nil)
	restricted := awseksv2.EndpointAccess_PUBLIC_AND_PRIVATE().OnlyFrom(new("192.0.2.0/24"))
	cluster := v2Cluster(platform, awseksv2.ClusterProps{EndpointAccess: restricted})
	addon(addons, "Csi", cluster.ClusterName())
	teardown := a.teardown(a.stack, infra.HelmTeardownProps{Cluster: cluster})
	installs := awscdk.NewStack(a.App, new("Installs"), nil)
	teardown.AddInstallTrigger(raw(installs, "Trigger", "Custom::Install", nil))

	tpl := a.synth(a.stack)

	assert.Empty(t, *platform.Dependencies())
	assert.Len(t, *installs.Dependencies(), 1)
	assert.NotNil(t, tpl.at(workerPath).Properties["VpcConfig"], "a restricted endpoint turns away a function outside the VPC")
	assert.Equal(t, "declared", tpl.at(teardownPath).Properties["Scope"])
	assert.Contains(t, warnings(teardown), "Stack Addons adds to the cluster, has no teardown and can be deleted before this one.")
	assert.Contains(t, warnings(teardown), "will remove nothing")
}

func TestTwoTeardownsInOneStack(t *testing.T) {
	a := newApp(t)
	for _, id := range []string{"A", "B"} {
		scope := constructs.NewConstruct(a.stack, &id)
		a.teardown(scope, infra.HelmTeardownProps{Cluster: v2Cluster(scope, awseksv2.ClusterProps{}), ProjectName: id})
	}

	tpl := a.synth(a.stack)

	assert.NotEqual(t, tpl.at("A/Teardown/Locator").Properties["Name"], tpl.at("B/Teardown/Locator").Properties["Name"])
	assert.Contains(t, tpl.unordered(tpl.id("A"+teardownPath)), "Shop/B"+teardownPath, "they run side by side")
	assert.Contains(t, tpl.unordered(tpl.id("B"+teardownPath)), "Shop/A"+teardownPath)
}

func TestTheRestOfAStackIsLeftAsItWas(t *testing.T) {
	var templates []template
	for _, withTeardown := range []bool{false, true} {
		a := newApp(t)
		if withTeardown {
			a.teardown(a.stack, infra.HelmTeardownProps{Cluster: importedCluster(a.stack)})
		}
		awscdk.Tags_Of(a.stack).Add(new("team"), new("shop"), nil)
		awss3.NewBucket(a.stack, new("Bucket"), &awss3.BucketProps{
			AutoDeleteObjects: new(true), RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
			LifecycleRules: &[]*awss3.LifecycleRule{{ExpirationDate: new(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC))}},
		})
		awsapigateway.NewRestApi(a.stack, new("Api"), nil).Root().AddMethod(new("GET"), nil, nil)
		task := awsecs.NewFargateTaskDefinition(a.stack, new("Task"), nil)
		task.AddContainer(new("web"), &awsecs.ContainerDefinitionOptions{Image: awsecs.ContainerImage_FromRegistry(new("web"), nil)})
		awscdk.NewCfnJson(a.stack, new("Json"), &awscdk.CfnJsonProps{Value: map[string]any{*task.TaskDefinitionArn(): []any{1, true, map[string]any{}}}})
		templates = append(templates, a.synth(a.stack))
	}
	for id, alone := range templates[0].Resources {
		assert.Equal(t, alone, templates[1].Resources[id])
	}
}

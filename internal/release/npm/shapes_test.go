package npm_test

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/infra"
)

// shape is a kind of app. shows is text that its templates or warnings must hold, which proves that it is of that kind.
type shape struct {
	name  string
	shows []string
	build func(a *app)
}

var shapes = []shape{
	{"aws-eks in its default mode", []string{"system:masters", "depends on the teardown", "SweepGuardDutyEndpoint", "SweepRecords", "ReleasesIfClusterStays", `"InstanceProfiles":[{"Ref":"Profile"}]`}, func(a *app) {
		stack := a.stack("Shop")
		cluster := v1Cluster(stack, awseks.ClusterProps{})
		teardown := a.add(stack, props{Cluster: cluster})
		patch := func(namespace, name string) awseks.KubernetesPatch {
			return awseks.NewKubernetesPatch(stack, new("Patch "+name), &awseks.KubernetesPatchProps{
				Cluster: cluster, ResourceNamespace: &namespace, ResourceName: new("deployment/" + name), ApplyPatch: &object{}, RestorePatch: &object{},
			})
		}
		store := chart(stack, cluster, "store")
		store.Node().AddDependency(patch("default", "before-charts"))
		patch("shop", "store").Node().AddDependency(store)
		patch("kube-system", "coredns")
		patch("default", "gp2")
		raw(stack, "Service", "AWS::EC2::VPCEndpointService", nil)
		raw(stack, "Late", "AWS::EKS::Addon", nil).Node().AddDependency(teardown)
		optional := awscdk.NewCfnCondition(stack, new("Optional"), &awscdk.CfnConditionProps{Expression: awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), "x")})
		raw(stack, "Zone", "AWS::Route53::HostedZone", nil).CfnOptions().SetCondition(optional)
		raw(stack, "OwnZone", "AWS::Route53::HostedZone", nil)
		raw(stack, "Profile", "AWS::IAM::InstanceProfile", nil)
		raw(stack, "OptionalProfile", "AWS::IAM::InstanceProfile", nil).CfnOptions().SetCondition(optional)
		raw(stack, "OptionalGroup", "AWS::EC2::SecurityGroup", nil).CfnOptions().SetCondition(optional)
		newRole(stack, "RetainedNodes", "ec2").ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN)
		awsiam.NewRole(stack, new("LateNodes"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(new("ec2.amazonaws.com"), nil),
			InlinePolicies: &map[string]awsiam.PolicyDocument{"Cluster": awsiam.NewPolicyDocument(&awsiam.PolicyDocumentProps{
				Statements: &[]awsiam.PolicyStatement{awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
					Actions: &[]*string{new("eks:DescribeCluster")}, Resources: &[]*string{cluster.ClusterArn()},
				})},
			})},
		})
	}},
	{"aws-eks with no aws-auth, which the whole construct depends on", []string{"helm-teardown-placeholder", "AssumeKubectlRole", "stack-AwsShop"}, func(a *app) {
		stack := a.stack("AwsShop")
		cluster := v1Cluster(stack, awseks.ClusterProps{DefaultCapacity: new(0.0)})
		a.add(stack, props{Cluster: cluster}).Node().AddDependency(cluster)
	}},
	{"aws-eks-v2 with a private endpoint and an install workflow", []string{"JoinVpc", "StopInstalls", "HelmTeardownStarted", "SweepKarpenterProfiles", "SweepMarkedData"}, func(a *app) {
		stack := a.stack("Shop")
		teardown := a.add(stack, props{
			Cluster:   v2Cluster(stack, awseksv2.ClusterProps{EndpointAccess: awseksv2.EndpointAccess_PRIVATE()}),
			Leftovers: infra.LeftoversDelete, LogEncryptionKey: awskms.NewKey(stack, new("Key"), nil), Ephemeral: true,
		})
		machine := awsstepfunctions.NewStateMachine(stack, new("Install"), &awsstepfunctions.StateMachineProps{
			DefinitionBody: awsstepfunctions.DefinitionBody_FromChainable(teardown.FenceCheck(stack, "Fence")),
		})
		teardown.SetInstallStateMachine(machine)
		teardown.AddInstallTrigger(raw(stack, "Trigger", "Custom::Install", object{"Machine": machine.StateMachineArn()}))
		awscdk.NewCfnOutput(stack, new("Parts"), &awscdk.CfnOutputProps{Value: new(teardown.FenceParameter() + *teardown.WorkerRole().RoleArn())})
	}},
	{"a private CfnCluster, retained, in subnets of its own making", []string{"ClusterSecurityGroupId", "will remove nothing", `"Mode":"report"`}, func(a *app) {
		stack := a.stack("Shop")
		vpc := awsec2.NewCfnVPC(stack, new("Vpc"), nil)
		cluster := cfnCluster(stack, "API", false, awsec2.NewCfnSubnet(stack, new("Subnet"), &awsec2.CfnSubnetProps{VpcId: vpc.Ref()}).Ref())
		a.add(stack, props{CfnCluster: cluster})
		cluster.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN, nil)
	}},
	{"an imported cluster, with every option", []string{"kubernetes.io/cluster/prod", "EmptyEndpointGroup", "4096000000", "sweep has no effect"}, func(a *app) {
		stack := awscdk.NewStack(a.App, new("Shop"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("eu-west-1")}})
		vpc, b := newVpc(stack), must(build())
		a.add(stack, props{
			Cluster: importedCluster(stack), Scope: infra.ScopeAll, Strays: infra.StraysBlock, Data: infra.DataDelete, Leftovers: infra.LeftoversDelete,
			Releases: []infra.Release{{Name: "queue", Needs: []string{}}, {Name: "store", Namespace: "shop", Needs: []string{"queue"}, Timeout: 3690 * time.Second}},
			Exclude:  []string{"a/b"}, Quiesce: []string{"c/d"}, DeleteKinds: []string{"*.velero.io"}, KeepKinds: []string{"Backup.velero.io", "secret"},
			Sweep: infra.SweepReport, OnRemoval: infra.OnRemovalTeardown, Timeout: 40 * time.Minute, ReleaseTimeout: 1500 * time.Millisecond, ProjectName: "shop",
			InstallStateMachine: importedMachine(stack, "Install", installerArn), Drain: infra.DrainFull, InFlight: time.Minute,
			EndpointGroupArn: endpointGroup, RegistryRegion: "us-east-2",
			Vpc: vpc, VpcSubnets: &awsec2.SubnetSelection{OnePerAz: new(true)},
			SecurityGroups: []awsec2.ISecurityGroup{awsec2.NewSecurityGroup(stack, new("Group"), &awsec2.SecurityGroupProps{Vpc: vpc})},
			WorkerRole:     newRole(stack, "Worker", "lambda"), KubectlRole: newRole(stack, "Admin", "lambda"), WorkerMemorySize: 4096,
			Architecture: awslambda.Architecture_X86_64(), LambdaZips: b.dir, LogRetention: awslogs.RetentionDays_INFINITE,
			LogEncryptionKey: awskms.Key_FromKeyArn(stack, new("Key"), new("arn:aws:kms:eu-west-1:123456789012:key/k")),
		})
	}},
	{"two teardowns, with tokens and a role that may not be changed", []string{`"Ref":"List"`, "is imported"}, func(a *app) {
		stack := a.stack("Shop")
		token := *awscdk.NewCfnParameter(stack, new("Token"), nil).ValueAsString()
		list := awscdk.NewCfnParameter(stack, new("List"), &awscdk.CfnParameterProps{Type: new("CommaDelimitedList")}).ValueAsList()
		cluster := awseks.Cluster_FromClusterAttributes(stack, new("Cluster"), &awseks.ClusterAttributes{ClusterName: &token})
		a.add(group(stack, "One"), props{
			Cluster: cluster, InstallStateMachine: importedMachine(stack, "Install", token), ProjectName: "shop-" + token,
			Releases:         []infra.Release{{Name: token, Namespace: token}, {Name: "web", Needs: []string{"its-name"}}},
			EndpointGroupArn: token, RegistryRegion: token, Exclude: []string{*(*list)[0]}, Quiesce: []string{token + "/web"},
		}).AddInstallTrigger(raw(stack, "Trigger", "Custom::Install", nil))
		a.add(group(stack, "Two"), props{Cluster: cluster, WorkerRole: awsiam.Role_FromRoleArn(stack, new("Fixed"),
			new("arn:aws:iam::123456789012:role/team/admin"), &awsiam.FromRoleArnOptions{Mutable: new(false)})})
	}},
	{"several stacks", []string{`\"needs\":[\"shop/queue\"]`, "Stack Forgotten installs charts", "Stack Addons adds to the cluster"}, func(a *app) {
		base := a.stack("Base")
		cluster := v1Cluster(base, awseks.ClusterProps{})
		a.add(base, props{Cluster: cluster, Leftovers: infra.LeftoversFail})
		workloads := a.stack("Workloads")
		a.add(workloads, props{Cluster: cluster})
		store, queue := chart(workloads, cluster, "store"), chart(workloads, cluster, "queue")
		store.Node().AddDependency(queue)
		queue.Node().AddDependency(chart(workloads, cluster, "operator"))
		chart(a.stack("Forgotten"), cluster, "lost")
		raw(a.stack("Addons"), "Addon", "AWS::EKS::Addon", object{"ClusterName": cluster.ClusterName()})
	}},
	{"a nested stack", []string{":stack/*", "also holds what releases may need", "Link should be deleted before the teardown, but the teardown depends"}, func(a *app) {
		stack := a.stack("Shop")
		cluster := cfnCluster(stack, "API", true, new("subnet-1"))
		endpoints := raw(stack, "Endpoints", "AWS::GlobalAccelerator::EndpointGroup", nil)
		inner := awscdk.NewNestedStack(stack, new("Inner"), nil)
		a.add(inner, props{CfnCluster: cluster, Scope: infra.ScopeAll, EndpointGroupArn: *endpoints.Ref()})
		inner.Node().AddDependency(raw(stack, "Link", "AWS::ApiGateway::VpcLink", nil))
		mixed := awscdk.NewNestedStack(stack, new("Mixed"), nil)
		raw(mixed, "Link", "AWS::ApiGatewayV2::VpcLink", nil)
		raw(mixed, "Nodes", "AWS::EKS::Nodegroup", nil)
	}},
	{"manifests, and a patch of one's object", []string{`"ReadManifests":"nested"`, "store/Resource/Default depends on the teardown"}, func(a *app) {
		stack := a.stack("Shop")
		cluster := kubectlCluster(stack, "Cluster", "prod")
		a.add(stack, props{Cluster: cluster})
		manifest := func(scope constructs.Construct, name string) awseks.KubernetesManifest {
			return awseks.NewKubernetesManifest(scope, &name, &awseks.KubernetesManifestProps{
				Cluster: cluster, Manifest: &[]*object{{"kind": "Deployment", "metadata": object{"name": name}, "spec": awscdk.Aws_REGION()}},
			})
		}
		manifest(awscdk.NewNestedStack(stack, new("Inner"), nil), "queue")
		patch := awseks.NewKubernetesPatch(stack, new("Patch"), &awseks.KubernetesPatchProps{
			Cluster: cluster, ResourceName: new("deployment/proxy"), ApplyPatch: &object{}, RestorePatch: &object{},
		})
		patch.Node().AddDependency(manifest(stack, "proxy"))
		chart(stack, cluster, "store").Node().AddDependency(patch)
	}},
	{"charts of other clusters and regions", []string{"Stack Other installs charts", "Shop/ours/Resource/Default is a chart outside", "InstallTrigger1"}, func(a *app) {
		byParameter := func(stack awscdk.Stack) awseks.ICluster {
			return kubectlCluster(stack, "ByParameter", *awscdk.NewCfnParameter(stack, new("Name"), nil).ValueAsString())
		}
		stack := awscdk.NewStack(a.App, new("Shop"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("eu-west-1")}})
		inner, other := awscdk.NewNestedStack(stack, new("Inner"), nil), a.stack("Other")
		abroad := awscdk.NewStack(a.App, new("Abroad"), &awscdk.StackProps{Env: &awscdk.Environment{Region: new("us-west-2")}})
		a.add(stack, props{Cluster: byParameter(stack)})
		chart(inner, byParameter(inner), "theirs")
		a.add(inner, props{Cluster: kubectlCluster(inner, "Prod", "prod")}).AddInstallTrigger(raw(inner, "Trigger", "Custom::Install", nil))
		a.add(other, props{Cluster: kubectlCluster(other, "Staging", "staging")})
		for _, scope := range []awscdk.Stack{stack, other, abroad} {
			chart(scope, kubectlCluster(scope, "Prod", "prod"), "ours")
		}
	}},
	{"a chart list, and an aspect that retains the cluster", []string{`\"name\":\"cert-manager\"`, "is ignored", `"OwnsCluster":"false"`}, func(a *app) {
		stack := a.stack("Shop")
		cluster := v2Cluster(stack, awseksv2.ClusterProps{})
		a.add(stack, props{Cluster: cluster, ChartList: "testdata/charts.yaml"})
		awscdk.RemovalPolicies_Of(cluster).Retain(nil)
	}},
	{"a cluster with a Condition", []string{`"Condition":"Wanted"`}, func(a *app) {
		stack := a.stack("Shop")
		cluster := cfnCluster(stack, "API", true, (*newVpc(stack).PrivateSubnets())[0].SubnetId())
		a.add(stack, props{CfnCluster: cluster}).AddInstallTrigger(raw(stack, "Trigger", "Custom::Install", nil))
		cluster.CfnOptions().SetCondition(awscdk.NewCfnCondition(stack, new("Wanted"), &awscdk.CfnConditionProps{Expression: awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), "x")}))
	}},
	{"a Stage with a permissions boundary and tags", []string{"policy/boundary", `"Key":"team"`, "SweepGroups"}, func(a *app) {
		stage := awscdk.NewStage(a.App, new("Prod"), &awscdk.StageProps{
			Env: &awscdk.Environment{Account: new("123456789012"), Region: new("eu-west-1")}, PermissionsBoundary: awscdk.PermissionsBoundary_FromName(new("boundary")),
		})
		network, stack := awscdk.NewStack(stage, new("Network"), nil), awscdk.NewStack(stage, new("Shop"), nil)
		awscdk.Tags_Of(stack).Add(new("team"), new("shop"), nil)
		a.add(stack, props{Cluster: v2Cluster(stack, awseksv2.ClusterProps{Vpc: newVpc(network)}), Sweep: infra.SweepDelete})
	}},
	{"sweeps that are off, and one after a nested cluster", []string{"The sweep is off", `"Mode":"off"`, `"Mode":"report"`}, func(a *app) {
		stack := a.stack("Shop")
		cluster := cfnCluster(stack, "API", true, new("subnet-1"))
		a.add(group(stack, "Off"), props{CfnCluster: cluster, Sweep: infra.SweepOff})
		a.add(stack, props{CfnCluster: cluster, LogEncryptionKey: awskms.NewKey(stack, new("Key"), &awskms.KeyProps{Description: cluster.Ref()})})
		parent := a.stack("Parent")
		a.add(parent, props{CfnCluster: cfnCluster(awscdk.NewNestedStack(parent, new("Inner"), nil), "API", true, new("subnet-1"))})
	}},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

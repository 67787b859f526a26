package dist

import (
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

const stackName = "Template"

// synthesize writes the construct's cloud assembly to dir, with every optional part present and its
// props referring to parameters. Each function's asset holds nothing but that function's name.
func synthesize(dir string) error {
	for _, function := range bundle.Functions() {
		if err := os.WriteFile(filepath.Join(dir, bundle.ZipName(function, bundle.ARM64)), []byte(function), 0o644); err != nil {
			return err
		}
	}
	// CDK's validator would see only the draft, not the template that is released.
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &dir, AnalyticsReporting: new(false), BuiltinCloudFormationValidation: new(false)})
	props := &awscdk.StackProps{
		Synthesizer: awscdk.NewDefaultStackSynthesizer(&awscdk.DefaultStackSynthesizerProps{GenerateBootstrapVersionRule: new(false)}),
	}
	addSweepDraft(app, props, dir)
	stack := awscdk.NewStack(app, new(stackName), props)
	param := func(name string) string { return *awscdk.NewCfnParameter(stack, &name, nil).ValueAsString() }
	projectParam := param("ProjectName")
	hasProject := awscdk.NewCfnCondition(stack, new("HasProjectName"), &awscdk.CfnConditionProps{
		Expression: awscdk.Fn_ConditionNot(awscdk.Fn_ConditionEquals(projectParam, "")),
	})
	project := *awscdk.Token_AsString(awscdk.Fn_ConditionIf(hasProject.LogicalId(), projectParam, awscdk.Aws_STACK_NAME()), nil)

	teardown := infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{
		Cluster:             awseksv2.Cluster_FromClusterAttributes(stack, new("Cluster"), &awseksv2.ClusterAttributes{ClusterName: new(param("ClusterName"))}),
		InstallStateMachine: awsstepfunctions.StateMachine_FromStateMachineArn(stack, new("Installer"), new(param("InstallStateMachineArn"))),
		ProjectName:         project,
		Leftovers:           infra.Leftovers(param("Leftovers")),
		EndpointGroupArn:    param("EndpointGroupArn"),
		RegistryRegion:      param("RegistryRegion"),
		LogEncryptionKey:    awskms.Key_FromKeyArn(stack, new("Key"), new(param("LogEncryptionKeyArn"))),
		// A stand-in network, which parameterize replaces.
		Vpc: awsec2.Vpc_FromVpcAttributes(stack, new("Vpc"), &awsec2.VpcAttributes{
			VpcId: new("vpc-00000000"), AvailabilityZones: jsii.Strings("us-east-1a"), PrivateSubnetIds: jsii.Strings("subnet-00000000"),
		}),
		SecurityGroups: []awsec2.ISecurityGroup{awsec2.SecurityGroup_FromSecurityGroupId(stack, new("Group"), new("sg-00000000"), nil)},
		LambdaZips:     dir,
	})
	awscdk.NewCfnOutput(stack, new("FenceParameter"), &awscdk.CfnOutputProps{
		Description: new("SSM parameter that exists once a teardown has begun."), Value: new(teardown.FenceParameter()),
	})
	awscdk.NewCfnOutput(stack, new("WorkerRoleArn"), &awscdk.CfnOutputProps{
		Description: new("Role that acts on the cluster."), Value: teardown.WorkerRole().RoleArn(),
	})
	app.Synth(nil)
	return nil
}

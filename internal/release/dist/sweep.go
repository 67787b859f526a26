package dist

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// The sweep has a template of its own. The teardown's depends on the cluster, and the cluster has to depend on the sweep.
const sweepStackName = "Sweep"

// sweepParts begin the logical ids of the sweep's resources.
var sweepParts = []string{"HelmTeardownSweep", "HelmTeardownAfterCluster", "HelmTeardownReports"}

func writeSweepTemplate(assembly, dir, version string) error {
	t, err := readTemplate(assembly, sweepStackName)
	if err != nil {
		return err
	}
	t.keepOnlyTheSweep(version)
	if _, err := t.relocateCode(assembly); err != nil {
		return err
	}
	return t.write(filepath.Join(dir, SweepTemplateFile))
}

// addSweepDraft adds a stack that creates a cluster and its VPC, which is what makes the construct add a sweep with every permission.
func addSweepDraft(scope constructs.Construct, props *awscdk.StackProps, zips string) {
	stack := awscdk.NewStack(scope, new(sweepStackName), props)
	param := func(name string) *string { return awscdk.NewCfnParameter(stack, &name, nil).ValueAsString() }
	vpc := awsec2.NewCfnVPC(stack, new("VpcId"), nil) // a reference to it becomes one to the parameter of that name
	subnet := awsec2.NewCfnSubnet(stack, new("Subnet"), &awsec2.CfnSubnetProps{VpcId: vpc.Ref()})
	infra.NewHelmTeardown(stack, "HelmTeardown", &infra.HelmTeardownProps{
		CfnCluster: awseks.NewCfnCluster(stack, new("Cluster"), &awseks.CfnClusterProps{
			RoleArn:            param("ClusterRoleArn"),
			AccessConfig:       &awseks.CfnCluster_AccessConfigProperty{AuthenticationMode: new("API")},
			ResourcesVpcConfig: &awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: &[]*string{subnet.Ref()}},
		}),
		Sweep:            infra.Sweep(*param("Sweep")),
		Leftovers:        infra.Leftovers(*param("Leftovers")),
		LogEncryptionKey: awskms.Key_FromKeyArn(stack, new("Key"), param("LogEncryptionKeyArn")),
		LambdaZips:       zips,
	})
}

func sweepParameters(version string) map[string]parameter {
	p := map[string]parameter{
		"ClusterStackId":   required("Id of the stack that creates the cluster: !Ref AWS::StackId.", `arn:[-\w]+:cloudformation:[-\w]+:\d{12}:stack/[-\w]+/[-\w]+`),
		"ClusterLogicalId": required("The cluster's logical id in that stack, as plain text.", `[0-9A-Za-z]{1,255}`),
		"VpcId":            {Type: "AWS::EC2::VPC::Id", Description: "The cluster's VPC. No interface or security group outside it is deleted."},
		"VpcGoes":          choice("Whether that stack deletes the VPC too. Only then do GuardDuty's and Global Accelerator's remains go.", "false", "true"),
		"Sweep":            choice("What to do about the cluster's remains.", settings.SweepReport, settings.SweepDelete),
		"Leftovers":        choice("With delete, the sweep also removes instance profiles and launch templates.", settings.LeftoversFail, settings.LeftoversReport, settings.LeftoversDelete),
		"NodeRoles":        text("Names of the nodes' roles that the stack deletes, separated by commas.", ""),
		"InstanceProfiles": text("Names of the stack's own instance profiles that hold those roles, separated by commas.", ""),
	}
	shared := parameters(version)
	for _, name := range []string{"CodeBucket", "CodePrefix", "Architecture", "PermissionsBoundaryArn", "LogEncryptionKeyArn"} {
		p[name] = shared[name]
	}
	return p
}

// conditionalSweepStatements is as conditionalStatements, for the sweep's role.
var conditionalSweepStatements = map[string]string{
	"UseLogKey":              "HasLogKey",
	"SweepInterfaces":        "Deletes",
	"SweepGroups":            "Deletes",
	"SweepGuardDutyEndpoint": "DeletesInOwnVpc",
	"SweepKarpenterProfiles": "DeletesLeftovers",
	"SweepEKSProfiles":       "DeletesLeftovers",
	"SweepLaunchTemplates":   "DeletesLeftovers",
}

// keepOnlyTheSweep cuts the sweep out of the draft, and leaves to parameters what the construct reads from its stack.
func (t *template) keepOnlyTheSweep(version string) {
	is := func(name string, value any) object { return object{"Fn::Equals": []any{ref(name), value}} }
	deletesAnd := func(condition object) object {
		return object{"Fn::And": []any{object{"Condition": "Deletes"}, condition}}
	}
	t.AWSTemplateFormatVersion = "2010-09-09"
	t.Description = "helm-teardown " + version + ": clears an EKS cluster's VPC once the cluster has gone."
	t.Parameters = sweepParameters(version)
	t.Conditions = object{
		"Deletes":             is("Sweep", settings.SweepDelete),
		"DeletesInOwnVpc":     deletesAnd(is("VpcGoes", "true")),
		"DeletesLeftovers":    deletesAnd(is("Leftovers", settings.LeftoversDelete)),
		"HasBoundary":         given("PermissionsBoundaryArn"),
		"HasLogKey":           given("LogEncryptionKeyArn"),
		"HasNodeRoles":        given("NodeRoles"),
		"HasInstanceProfiles": given("InstanceProfiles"),
	}
	maps.DeleteFunc(t.Resources, func(id string, _ resource) bool { return !isSweepPart(id) })
	for id, r := range t.Resources {
		r.DependsOn, r.Metadata = nil, nil // what remains is ordered by references
		t.Resources[id] = r
		switch p := r.Properties; r.Type {
		case "Custom::HelmTeardownSweep":
			for _, name := range []string{"ClusterStackId", "ClusterLogicalId", "VpcGoes"} {
				p[name] = ref(name)
			}
			p["Roles"] = onlyIf("HasNodeRoles", split("NodeRoles"))
			p["InstanceProfiles"] = onlyIf("HasInstanceProfiles", split("InstanceProfiles"))
		case "AWS::Lambda::Function":
			p["Architectures"] = []any{ref("Architecture")}
		case "AWS::Logs::LogGroup":
			uuid := object{"Fn::Select": []any{2, object{"Fn::Split": []any{"/", ref("AWS::StackId")}}}}
			p["LogGroupName"] = object{"Fn::Join": []any{"/", []any{"/helm-teardown", ref("AWS::StackName"), uuid, "sweep"}}}
			p["KmsKeyId"] = onlyIf("HasLogKey", ref("LogEncryptionKeyArn"))
		case "AWS::IAM::Role":
			p["PermissionsBoundary"] = onlyIf("HasBoundary", ref("PermissionsBoundaryArn"))
			parameterizeSweepPolicy(p["Policies"].([]any)[0].(object)["PolicyDocument"].(object)["Statement"].([]any))
		}
	}
}

func isSweepPart(id string) bool {
	return slices.ContainsFunc(sweepParts, func(prefix string) bool { return strings.HasPrefix(id, prefix) })
}

func parameterizeSweepPolicy(statements []any) {
	for i, statement := range statements {
		sid := statement.(object)["Sid"].(string)
		if sid == "DescribeStack" {
			statement.(object)["Resource"] = ref("ClusterStackId")
		}
		if condition, optional := conditionalSweepStatements[sid]; optional {
			statements[i] = onlyIf(condition, statement)
		}
	}
}

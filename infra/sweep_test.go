package infra_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/infra"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

const sweepType = "Custom::HelmTeardownSweep"

func (tpl template) sweepStatements() []policyStatement {
	return append(statements(tpl.t, tpl.at("/Sweep/Role/Resource")), statements(tpl.t, tpl.at("/Sweep/Policy/Resource"))...)
}

func nodeRole(scope constructs.Construct, id string) awsiam.Role {
	return awsiam.NewRole(scope, &id, &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("ec2.amazonaws.com"), nil)})
}

func TestTheSweepSitsBetweenTheClusterAndWhatLeftoversBlock(t *testing.T) {
	a := newApp(t, map[string]any{cdktest.FailOnFindings: true})
	cluster := v2Cluster(a.stack, awseksv2.ClusterProps{})
	teardown := a.teardown(a.stack, props{Cluster: cluster})
	raw(a.stack, "Zone", "AWS::Route53::HostedZone", map[string]any{"Name": "example.com"})
	teardown.Node().AddDependency(cluster)
	awsec2.NewSecurityGroup(a.stack, new("Database"), &awsec2.SecurityGroupProps{Vpc: cluster.Vpc()})
	awsiam.NewCfnInstanceProfile(a.stack, new("Profile"), &awsiam.CfnInstanceProfileProps{Roles: &[]any{nodeRole(a.stack, "Karpenter").RoleName()}})
	nodeRole(a.stack, "Retained").ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN)
	nodeRole(a.stack, "Follower").Node().AddDependency(cluster)
	awscdk.Aspects_Of(a.stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	tpl := a.synth(a.stack)
	id, needs := tpl.id("/AfterCluster/Default"), tpl.needs()

	t.Run("it is four resources, after the cluster and before the network", func(t *testing.T) {
		var ours []string
		for other, r := range tpl.Resources {
			switch {
			case strings.Contains(r.Metadata.Path, "/Sweep/"), other == id:
				ours = append(ours, other+" "+r.Type)
			case r.Type == "AWS::EKS::Cluster":
				assert.True(t, reach(needs, other)[id])
			case slices.Contains([]string{"AWS::EC2::VPC", "AWS::EC2::Subnet", "AWS::EC2::SecurityGroup", "AWS::EC2::VPCGatewayAttachment"}, r.Type):
				assert.True(t, reach(needs, id)[other], r.Metadata.Path)
			}
		}
		slices.Sort(ours)
		assertGolden(t, "sweep-logical-ids.txt", ours)
		assert.Empty(t, warnings(teardown))
	})

	t.Run("it knows the roles that go after it, and the cloud function knows of it", func(t *testing.T) {
		properties := tpl.Resources[id].Properties
		roles := tpl.flatten(properties["Roles"])
		assert.Regexp(t, `^<Cluster\w*nodePoolRole\w+> <Karpenter\w+>$`, roles)
		assert.Equal(t, "<Profile>", tpl.flatten(properties["InstanceProfiles"]))
		assert.Equal(t, "<Zone>", tpl.flatten(properties["HostedZones"]))
		assert.Equal(t, tpl.id("Shop/Cluster/Resource"), properties["ClusterLogicalId"])
		variables := tpl.at("/Cloud/Function/Resource").Properties["Environment"].(map[string]any)["Variables"].(map[string]any)
		assert.Equal(t, []any{"delete", properties["VpcId"], "true"}, []any{variables[wiring.EnvSweepMode], variables[wiring.EnvSweepVPC], variables[wiring.EnvSweepVPCGoes]})
	})

	t.Run("permissions are these, and are documented", func(t *testing.T) {
		doc := cdktest.Doc(t, "security.md")
		named := slices.DeleteFunc(statements(t, tpl.at("/Cloud/Policy/Resource")), func(s policyStatement) bool {
			return !strings.Contains(encode(s.Condition), "PrincipalTag") // those that differ when the cluster's name is a token
		})
		var lines []string
		for _, s := range append(tpl.sweepStatements(), named...) {
			lines = append(lines, fmt.Sprintf("%s %s\n  on %s", s.Sid, tpl.flatten(s.Action), tpl.flatten(s.Resource)))
			if s.Condition != nil {
				lines = append(lines, "  if "+encode(s.Condition))
			}
			assert.Contains(t, doc, "`"+s.Sid+"`")
		}
		assertGolden(t, "sweep-permissions.txt", lines)
	})

	t.Run("cdk-nag and cfn-lint find nothing in it", func(t *testing.T) {
		for _, c := range *teardown.Node().FindAll(constructs.ConstructOrder_PREORDER) {
			for _, entry := range *c.Node().Metadata() {
				assert.NotContains(t, []string{"aws:cdk:warning", "aws:cdk:error"}, *entry.Type, "%s %v", *c.Node().Path(), entry.Data)
			}
		}
		cdktest.Lint(t, tpl.file, "--ignore-checks", "W3005")
	})
}

func TestWhatTheSweepMayDeleteFollowsWhatTheStackDeletes(t *testing.T) {
	type shape struct {
		props
		// change adapts the cluster and its VPC after the teardown has been added.
		change              func(cluster, vpc awscdk.CfnResource)
		mode, vpcGoes, sids string
	}
	retain := func(r awscdk.CfnResource) { r.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN, nil) }
	retainVpc := func(_, vpc awscdk.CfnResource) { retain(vpc) }
	const network, serving = "SweepInterfaces SweepGroups SweepRules", " SweepLoadBalancers SweepAutoModeLoadBalancers SweepServiceLoadBalancers SweepInstances"
	const launch = " SweepKarpenterProfiles SweepEKSProfiles SweepLaunchTemplates"
	shapes := map[string]shape{
		"ByDefault":       {mode: "delete", vpcGoes: "true", sids: network + serving + " SweepGuardDutyEndpoint" + launch},
		"LeftoversFail":   {props: props{Leftovers: infra.LeftoversFail}, mode: "report", vpcGoes: "true"},
		"Report":          {props: props{Sweep: infra.SweepReport}, mode: "report", vpcGoes: "true"},
		"RetainedCluster": {change: func(cluster, _ awscdk.CfnResource) { retain(cluster) }, mode: "report", vpcGoes: "true"},
		"RetainedVpc":     {change: retainVpc, mode: "delete", vpcGoes: "false", sids: network + serving + launch},
		"OnlyTheNetwork":  {props: props{Sweep: " Delete", Leftovers: infra.LeftoversFail}, change: retainVpc, mode: "delete", vpcGoes: "false", sids: network},
		"Off":             {props: props{Sweep: infra.SweepOff}},
	}
	a, stacks := newApp(t), map[string]awscdk.Stack{}
	for name, s := range shapes {
		stack := awscdk.NewStack(a.App, &name, nil)
		vpc := awsec2.NewCfnVPC(stack, new("Vpc"), &awsec2.CfnVPCProps{CidrBlock: new("10.0.0.0/16")})
		subnet := awsec2.NewCfnSubnet(stack, new("Subnet"), &awsec2.CfnSubnetProps{VpcId: vpc.AttrVpcId(), CidrBlock: new("10.0.0.0/24")})
		s.CfnCluster = cfnCluster(stack, &[]awsec2.ISubnet{}, func(_ *awseks.CfnClusterProps, network *awseks.CfnCluster_ResourcesVpcConfigProperty) {
			network.SubnetIds = &[]*string{subnet.Ref()}
		})
		a.teardown(stack, s.props)
		if s.change != nil {
			s.change(s.CfnCluster, vpc)
		}
		stacks[name] = stack
	}
	for name, s := range shapes {
		tpl := a.synth(stacks[name])
		sweeps := tpl.ofType(sweepType)
		assert.Equal(t, strings.Contains(s.sids, serving), strings.Contains(encode(tpl.at("/Cloud/Policy/Resource")), "DeleteLeftover"), name)
		if s.mode == "" {
			assert.Empty(t, sweeps, name)
			continue
		}
		var sids []string
		for _, statement := range tpl.sweepStatements() {
			if strings.HasPrefix(statement.Sid, "Sweep") {
				sids = append(sids, statement.Sid)
			}
		}
		assert.Equal(t, []any{s.mode, s.vpcGoes, s.sids}, []any{sweeps[0].Properties["Mode"], sweeps[0].Properties["VpcGoes"], strings.Join(sids, " ")}, name)
	}
}

func TestTheSweepsRightsNameTheClusterWithoutReferringToIt(t *testing.T) {
	a := newApp(t)
	stacks := map[string]awscdk.Stack{}
	for want, name := range map[string]func(awscdk.Stack) *string{
		`"*ClusterEB0386A7*"`: func(awscdk.Stack) *string { return nil },
		`"prod"`:              func(awscdk.Stack) *string { return new("prod") },
		`{"Fn::Join":["-",{"Ref":"Parts"}]}`: func(stack awscdk.Stack) *string {
			return awscdk.Fn_Join(new("-"), awscdk.NewCfnParameter(stack, new("Parts"), &awscdk.CfnParameterProps{Type: new("CommaDelimitedList")}).ValueAsList())
		},
	} {
		stack := awscdk.NewStack(a.App, new(fmt.Sprint("Stack", len(stacks))), nil)
		a.teardown(stack, props{Cluster: v2Cluster(stack, awseksv2.ClusterProps{ClusterName: name(stack)})})
		stacks[want] = stack
	}
	for want, stack := range stacks {
		tpl := a.synth(stack)
		assert.Contains(t, encode(tpl.at("/Sweep/Policy/Resource").Properties), `"StringLike":{"aws:ResourceTag/elbv2.k8s.aws/cluster":`+want+`}`)
		assert.Contains(t, encode(tpl.at("/AfterCluster/Default").Properties["ClusterIdentity"]), "ClusterRole")
	}
}

func TestASweepThatCannotWorkSaysSo(t *testing.T) {
	a := newApp(t)
	imported := a.teardown(constructs.NewConstruct(a.stack, new("Imported")), props{Cluster: importedCluster(a.stack), Sweep: infra.SweepDelete})
	cluster := cfnCluster(a.stack, &[]awsec2.ISubnet{awsec2.Subnet_FromSubnetId(a.stack, new("Subnet"), new("subnet-1"))}, nil)
	key := awskms.NewKey(a.stack, new("Key"), &awskms.KeyProps{Description: cluster.Ref()})
	cyclic := a.teardown(a.stack, props{CfnCluster: cluster, LogEncryptionKey: key})

	sweeps := a.synth(a.stack).ofType(sweepType)

	assert.Contains(t, warnings(imported), "this stack does not create the cluster")
	assert.Contains(t, warnings(cyclic), "The sweep is off")
	require.Len(t, sweeps, 1)
	assert.Equal(t, "off", sweeps[0].Properties["Mode"])
	for id, refusal := range map[infra.Sweep]string{"all": `"all" is not one of delete, report, off`, infra.SweepDelete: "the cluster's VPC is not known"} {
		func() {
			defer func() { assert.Contains(t, fmt.Sprint(recover()), "property Sweep: "+refusal) }()
			a.teardown(constructs.NewConstruct(a.stack, new(string(id))), props{CfnCluster: cluster, Sweep: id})
		}()
	}
}

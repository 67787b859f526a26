package infra

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// Sweep is SweepDelete, SweepReport or SweepOff.
type Sweep string

const (
	// SweepDelete removes what the cluster has left in its VPC, and fails the delete over what still blocks it.
	SweepDelete = Sweep(settings.SweepDelete)
	// SweepReport only names it, in the retained report.
	SweepReport = Sweep(settings.SweepReport)
	// SweepOff adds no sweep to the stack.
	SweepOff = Sweep(settings.SweepOff)
)

const sweepType = "Custom::HelmTeardownSweep"

// The variables that tell the cloud function what the sweep will remove.
const (
	envSweepMode    = "SWEEP_MODE"
	envSweepVPC     = "SWEEP_VPC"
	envSweepVPCGoes = "SWEEP_VPC_GOES"
)

var sweepSpec = functionSpec{"Sweep", "sweep", 256, 15 * time.Minute, "clears the VPC once the cluster has gone"}

// sweep is three resources: a role, a function and a custom resource. The cluster depends on them, so none may refer to it.
// The function logs to the retained report group.
type sweep struct {
	resource awscdk.CfnResource
	policy   awsiam.PolicyDocument
	// vpcID is empty if it is not known.
	vpcID string
	// unordered is set at synth if the cluster cannot be made to go first.
	unordered bool
}

// addSweep adds nothing unless this stack creates the cluster, since only then can anything follow the cluster's deletion.
func (t *HelmTeardown) addSweep(reports awslogs.LogGroup) error {
	if chosen := string(t.props.Sweep); chosen != "" && !isToken(chosen) {
		mode, err := settings.ParseSweep(chosen)
		if err != nil {
			return fmt.Errorf("property Sweep: %w", err)
		}
		t.props.Sweep = Sweep(mode)
	}
	if t.props.Sweep == SweepOff {
		return nil
	}
	if within(t.stack, t.cluster.resource) == nil {
		if t.props.Sweep != "" {
			t.warn("noSweep", "Sweep has no effect, because this stack does not create the cluster. Add a HelmTeardown to the stack that does.")
		}
		return nil
	}
	t.sweep = &sweep{vpcID: t.clusterVpcID(), policy: awsiam.NewPolicyDocument(nil)}
	if t.props.Sweep == SweepDelete && t.sweep.vpcID == "" {
		return errors.New("property Sweep: the cluster's VPC is not known, and the sweep may delete only there. Set the property Vpc")
	}

	scope := constructs.NewConstruct(t, &sweepSpec.id)
	function := awslambda.NewFunction(scope, new("Function"), &awslambda.FunctionProps{
		Description:  new("Helm teardown: " + sweepSpec.description),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Handler:      &sweepSpec.handler,
		Architecture: t.cloud.Architecture(),
		Code:         awslambda.Code_FromAsset(new(t.code[sweepSpec.handler]), nil),
		MemorySize:   &sweepSpec.memoryMB,
		Timeout:      duration(sweepSpec.timeout),
		Role:         t.addSweepRole(scope, reports),
		LogGroup:     reports,
		Environment:  &map[string]*string{envReportLogGroup: reports.LogGroupName()},
	})
	mode := lazy(func() string { return string(t.sweepMode()) })
	vpcGoes := lazy(func() string { return fmt.Sprint(t.vpcGoes()) })
	properties := map[string]any{"Mode": mode, "VpcGoes": vpcGoes}
	t.cloud.setenv(envSweepMode, *mode)
	t.cloud.setenv(envSweepVPCGoes, *vpcGoes)
	if t.sweep.vpcID != "" {
		properties["VpcId"] = t.sweep.vpcID
		t.cloud.setenv(envSweepVPC, t.sweep.vpcID)
	}
	if t.props.Leftovers != "" {
		properties["Leftovers"] = string(t.props.Leftovers)
	}
	if path(t.cluster.resource.Stack()) == path(t.stack) {
		properties["ClusterLogicalId"] = t.cluster.resource.LogicalId() // which is text, not a reference
	}
	t.sweep.resource = t.addResource("AfterCluster", sweepType, properties, function.FunctionArn())
	return nil
}

// addSweepRole keeps the policy inside the role, which saves a resource. What it may delete is added at synth.
func (t *HelmTeardown) addSweepRole(scope constructs.Construct, reports awslogs.LogGroup) awsiam.Role {
	role := awsiam.NewRole(scope, new("Role"), &awsiam.RoleProps{
		AssumedBy:      awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil),
		InlinePolicies: &map[string]awsiam.PolicyDocument{"Sweep": t.sweep.policy},
	})
	t.sweep.allow(t.sweepReads(reports)...)
	suppress(resourcesUnder(role)[0], finding{
		rule: "IAM5", patterns: []string{anyResource, anyWithinScope},
		reason: "The sweep cannot refer to the cluster, and what it finds was made at run time. Conditions limit what it may delete.",
	})
	return role
}

func (s *sweep) allow(statements ...statement) {
	for _, statement := range statements {
		s.policy.AddStatements(statement.render())
	}
}

// clusterVpcID is empty for a CfnCluster whose subnets this app does not create, unless the props have a Vpc.
func (t *HelmTeardown) clusterVpcID() string {
	raw, isRaw := t.cluster.Cluster.(rawCluster)
	if !isRaw {
		return *t.cluster.Vpc().VpcId()
	}
	if subnets := subnetsOf(raw.CfnCluster); len(subnets) > 0 {
		return *subnets[0].VpcId()
	}
	if t.props.Vpc != nil {
		return *t.props.Vpc.VpcId()
	}
	return ""
}

// vpcGoes reports whether deleting the stack deletes the cluster's VPC.
func (t *HelmTeardown) vpcGoes() bool {
	return slices.ContainsFunc(resourcesUnder(t.stack), func(resource awscdk.CfnResource) bool {
		if !isKind(resource, vpcKind) || within(t.stack, resource) == nil {
			return false
		}
		isClusters := t.sweep.vpcID == *resource.Ref() || t.sweep.vpcID == *awscdk.Token_AsString(resource.GetAtt(new("VpcId"), awscdk.ResolutionTypeHint_STRING), nil)
		return isClusters && cluster{resource: resource}.goesWith(t.stack)
	})
}

// sweepMode is worked out at synth, since a removal policy can still be applied after this construct is made.
func (t *HelmTeardown) sweepMode() Sweep {
	switch {
	case t.sweep.unordered:
		return SweepOff
	case t.props.Sweep != "":
		return t.props.Sweep
	case t.props.Leftovers != "" && !t.deletesLeftovers():
		return SweepReport
	case t.cluster.goesWith(t.stack) && t.vpcGoes():
		return SweepDelete
	}
	return SweepReport
}

// deletesLeftovers is false for a token, whose value is not known.
func (t *HelmTeardown) deletesLeftovers() bool {
	return strings.EqualFold(strings.TrimSpace(string(t.props.Leftovers)), string(LeftoversDelete))
}

func (t *HelmTeardown) mayDeleteLeftovers() bool {
	return t.deletesLeftovers() || isToken(string(t.props.Leftovers))
}

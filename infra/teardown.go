// Package infra is the CDK construct that removes an EKS cluster's Helm releases, in order, before
// CloudFormation deletes anything they need. It is this module's only public API, and the only
// product package that imports CDK.
//
// The ids of the constructs inside a HelmTeardown are part of that API: a custom resource cannot change its provider.
package infra

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	wiring "github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// The types of the two custom resources.
const (
	teardownType  = "Custom::HelmTeardown"
	preflightType = "Custom::HelmTeardownPreflight"
)

// HelmTeardown removes Helm releases when its stack is deleted, and fails the delete unless they were seen to go.
type HelmTeardown struct {
	constructs.Construct

	stack      awscdk.Stack
	props      HelmTeardownProps
	properties properties
	cluster    cluster

	onEvent, isComplete, drain, preflight, cloud, worker *function
	// code has the path of each handler's zip.
	code map[string]string
	// sweep is nil if the stack has none.
	sweep *sweep

	resource, preflightResource awscdk.CfnResource
	triggers                    []constructs.IConstruct
	hasInstaller                bool
}

// NewHelmTeardown adds a teardown to the stack that holds scope. Like CDK's own constructs it panics on
// bad props, with an error that names the prop.
func NewHelmTeardown(scope constructs.Construct, id string, props *HelmTeardownProps) *HelmTeardown {
	t := &HelmTeardown{}
	constructs.NewConstruct_Override(t, scope, &id)
	t.stack = awscdk.Stack_Of(t)
	t.must(t.configure(props))
	t.must(t.addFunctions())

	machine := t.addWorkflow()
	t.onEvent.setenv(wiring.EnvTeardownMachine, *machine.StateMachineArn())
	t.isComplete.setenv(wiring.EnvTeardownMachine, *machine.StateMachineArn())
	t.preflight.setenv(wiring.EnvWorker, *t.worker.FunctionArn())
	reports := t.addReportLog()
	t.addLocator(machine, reports)
	t.grant(machine, reports)
	t.must(t.addSweep(reports))
	t.addResources()
	t.grantClusterAccess()
	if props.InstallStateMachine != nil {
		t.SetInstallStateMachine(props.InstallStateMachine)
	}
	t.Node().AddValidation(&atSynth{func() error {
		t.warnOfTheUnseen()
		return t.order()
	}})
	return t
}

// WorkerRole is the role that acts on the cluster.
func (t *HelmTeardown) WorkerRole() awsiam.IRole { return t.worker.role }

func (t *HelmTeardown) configure(props *HelmTeardownProps) (err error) {
	if props == nil {
		return errors.New("property Cluster: is required")
	}
	t.props = *props
	if t.cluster, err = inspectCluster(t, props); err != nil {
		return err
	}
	t.props.Cluster = t.cluster.Cluster
	t.chooseRoles()
	var warnings []string
	if t.properties, warnings, err = resolveProperties(t.stack, &t.props); err != nil {
		return err
	}
	for _, warning := range warnings {
		t.warn("chartList", "%s", warning)
	}
	return nil
}

func (t *HelmTeardown) addResources() {
	shared := maps.Clone(t.properties)
	if !t.declares() {
		shared["Releases"] = lazyOrAbsent(t.defaultReleases)
	}
	checked := maps.Clone(shared)
	// Preflight reads neither. A change to either makes it check again.
	checked["WorkerRoleArn"] = t.worker.role.RoleArn()
	if subnets := t.worker.subnets; subnets != nil {
		checked["WorkerSubnetIds"] = subnets
	}
	t.preflightResource = t.addResource("Preflight", preflightType, checked, t.addProvider("PreflightProvider", t.preflight, nil))

	// A removal policy can still be applied after this construct is made.
	acting := maps.Clone(shared)
	acting["Scope"] = lazy(func() string { return string(t.scope()) })
	acting["OwnsCluster"] = lazy(func() string { return fmt.Sprint(t.cluster.goesWith(t.stack)) })
	t.resource = t.addResource("Resource", teardownType, acting, t.addProvider("Provider", t.onEvent, t.isComplete))
}

func (t *HelmTeardown) addResource(id, resourceType string, p map[string]any, serviceToken *string) awscdk.CfnResource {
	resource := awscdk.NewCustomResource(t, &id, &awscdk.CustomResourceProps{
		ResourceType:   &resourceType,
		ServiceToken:   serviceToken,
		ServiceTimeout: duration(time.Hour),
		Properties:     &p,
	})
	return resourcesUnder(resource)[0]
}

func (t *HelmTeardown) scope() Scope {
	switch {
	case t.props.Scope != "":
		return t.props.Scope
	case t.cluster.goesWith(t.stack):
		return ScopeAll
	}
	return ScopeDeclared
}

func (t *HelmTeardown) fence() fence.Fence {
	return fence.Fence{Project: t.properties.text("ProjectName"), Region: t.properties.text("Region")}
}

func (t *HelmTeardown) must(err error) {
	if err != nil {
		panic(fmt.Errorf("HelmTeardown %s: %w", *t.Node().Path(), err))
	}
}

// warn can be silenced with Annotations.AcknowledgeWarning and the id "helm-teardown:" + id.
func (t *HelmTeardown) warn(id, format string, args ...any) {
	awscdk.Annotations_Of(t).AddWarningV2(new("helm-teardown:"+id), new(fmt.Sprintf(format, args...)), nil)
}

// Package infra is the CDK construct that removes an EKS cluster's Helm releases, in order, before
// CloudFormation deletes anything they need. It is this module's only public API.
//
// It holds no rules. It tells package blueprint about the app, and puts what that returns into the construct tree.
// The ids of the constructs inside a HelmTeardown are part of the API: a custom resource cannot change its provider.
package infra

import (
	"cmp"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// HelmTeardown removes Helm releases when its stack is deleted, and fails the delete unless they were seen to go.
type HelmTeardown struct {
	constructs.Construct

	stack   awscdk.Stack
	props   HelmTeardownProps
	cluster cluster
	input   blueprint.Input
	fence   string

	workerRole, kubectlRole awsiam.IRole
	parts                   map[string]*part
	// edited has the edits that have been applied.
	edited map[string]bool
	// sharedSurvey is the CDK stage as another teardown has read it in this synth. It is used once.
	sharedSurvey *survey
}

// NewHelmTeardown adds a teardown to the stack that holds scope. Like CDK's own constructs it panics on
// bad props, with an error that names the prop.
func NewHelmTeardown(scope constructs.Construct, id string, props *HelmTeardownProps) *HelmTeardown {
	t := &HelmTeardown{props: *cmp.Or(props, &HelmTeardownProps{}), parts: map[string]*part{}, edited: map[string]bool{}}
	constructs.NewConstruct_Override(t, scope, &id)
	t.stack, t.cluster = awscdk.Stack_Of(t), newCluster(t.props)
	t.input = t.describe()
	checked, err := blueprint.Check(t.input)
	t.must(err)
	t.warn(checked.Warnings)
	t.input.Properties, t.fence = checked.Properties, checked.Fence
	t.must(t.addCode(checked))
	t.takeRoles(checked)
	routes := t.takeNetwork(checked)

	t.draw(blueprint.Constructing)
	t.parts[blueprint.WorkerPath].resource.Node().AddDependency(append(routes, t.workerRole)...)
	if t.props.InstallStateMachine != nil {
		t.SetInstallStateMachine(t.props.InstallStateMachine)
	}
	onceTheAppIsBuilt(t, func() { t.draw(blueprint.Built) })
	t.Node().AddValidation(&atSynth{func() []string { return t.draw(blueprint.Resolved) }})
	return t
}

// WorkerRole is the role that acts on the cluster.
func (t *HelmTeardown) WorkerRole() awsiam.IRole { return t.workerRole }

// draw brings the app up to date with the blueprint, and returns the errors that fail the synth.
func (t *HelmTeardown) draw(stage blueprint.Stage) []string {
	tree, resources := t.readTree(stage)
	in := t.input
	in.Stage, in.Tree = stage, tree
	drawing, err := blueprint.Draw(in)
	t.must(err)
	for _, p := range drawing.Parts {
		t.must(t.put(p))
	}
	for _, edit := range drawing.Edits {
		if key := fmt.Sprint(edit); !t.edited[key] {
			t.edited[key] = true
			t.apply(edit, resources)
		}
	}
	t.warn(drawing.Warnings)
	return drawing.Errors
}

func (t *HelmTeardown) must(err error) {
	if err != nil {
		panic(fmt.Errorf("HelmTeardown %s: %w", path(t), err))
	}
}

func (t *HelmTeardown) warn(warnings []blueprint.Warning) {
	for _, warning := range warnings {
		awscdk.Annotations_Of(t).AddWarningV2(&warning.ID, &warning.Text, nil)
	}
}

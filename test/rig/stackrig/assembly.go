package stackrig

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// Design describes a stack with a VPC, an EKS cluster of the stack's name, and a teardown.
type Design struct {
	Name string
	// Layout is empty for one stack with a cluster from awseksv2.
	Layout Layout
	// Props are infra.HelmTeardownProps, by field name. Nil leaves the teardown out.
	Props map[string]any
	// TeardownID is the construct's id, if not "Teardown".
	TeardownID string
	// Zone adds a hosted zone for example.com.
	Zone bool
	// Installs adds an install workflow: see OnInstall and StartInstall.
	Installs bool
	// Trigger adds a custom resource to start that workflow, which the function NAME-trigger serves.
	Trigger bool
	// Parts are what the app puts in its cluster. They need Cluster.ServeKubectl, and no Layout but ConfigMapCluster.
	Parts []Part
	// RetainCluster keeps the cluster of a design with Parts, and its VPC.
	RetainCluster bool
}

// Part is a chart, a manifest, a patch or an add-on, by which of those fields is set.
type Part struct {
	// ID is the construct's. After has those of the earlier parts that it depends on.
	ID    string
	After []string `json:",omitempty"`
	// Stack is empty for the cluster's stack, "nested" for one nested in that, or "apps" for NAME-apps, which has a teardown of its own.
	Stack    string `json:",omitempty"`
	Retained bool   `json:",omitempty"`

	// Chart names a folder of testdata/charts. Its release is Namespace/ID.
	Chart     string           `json:",omitempty"`
	Namespace string           `json:",omitempty"`
	Values    map[string]any   `json:",omitempty"`
	Manifest  []map[string]any `json:",omitempty"`
	// Patch names a Deployment in Namespace.
	Patch string `json:",omitempty"`
	// Addon is true for the EBS driver.
	Addon bool `json:",omitempty"`
}

// Layout is another way to arrange a Design. Those with a cluster from awseks need Cluster.ServeKubectl.
type Layout string

const (
	// Nested puts the teardown in a nested stack.
	Nested Layout = "nested"
	// ConfigMapCluster takes the cluster from awseks, in mode CONFIG_MAP and with no role in aws-auth.
	ConfigMapCluster Layout = "awseks"
	// CfnCluster makes the cluster with CloudFormation's own resource.
	CfnCluster Layout = "cfn"
	// Stacks spreads a ConfigMapCluster over NAME-network, NAME-cluster, NAME-addons and NAME-workloads. The last three have a teardown.
	// The add-on is the release kube-system/balancer, with an Ingress in a manifest.
	// The workload is shop/store, with an Ingress and a patch.
	Stacks Layout = "stacks"
)

// Assembly is the folder that `cdk synth` wrote. The CDK CLI takes it as --app.
type Assembly string

// Synth builds the rig's CDK app and runs `cdk synth` on it. What that prints, such as word of a slow
// build of the functions, goes to progress.
func (r *Rig) Synth(ctx context.Context, progress io.Writer, designs ...Design) (Assembly, error) {
	app, err := Build(ctx, "./test/rig/stackrig/app")
	if err != nil {
		return "", err
	}
	type forThisMachine struct {
		Design
		Architecture string
	}
	var stacks []forThisMachine
	for _, d := range designs {
		stacks = append(stacks, forThisMachine{d, awsrig.Architecture()})
	}
	text, err := json.Marshal(stacks)
	if err != nil {
		return "", err
	}
	out, err := os.MkdirTemp(r.Dir, "cdk.out-")
	if err != nil {
		return "", err
	}
	file := out + ".json" // fifty apps are too long for an argument
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return "", err
	}
	// The construct finds its functions' source by way of the module that the app runs in.
	root, err := host.Root()
	if err != nil {
		return "", err
	}
	if app, err = filepath.Rel(root, app); err != nil { // the CLI splits its command at spaces
		return "", err
	}
	return Assembly(out), r.CDK(ctx, root, progress, "synth", "--quiet", "--output", out, "--app", app, "--context", "designs="+file)
}

// Publish uploads the functions' code, so that the assembly's templates can be deployed without the CDK CLI.
func (r *Rig) Publish(ctx context.Context, a Assembly) error {
	return r.QuietCDK(ctx, r.Dir, "publish-assets", "--unstable=publish-assets", "--all", "--app", string(a))
}

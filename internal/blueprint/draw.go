package blueprint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// The days of two values of CDK's RetentionDays.
const (
	threeMonths = 90
	forever     = 9999
)

// drafter makes one Drawing. It decides what the app calls for, and leaves it to design to write the resources.
type drafter struct {
	Input
	*Tree
	design  design
	drawing Drawing
}

// Draw gives what the teardown adds to the app. It fails over props that Check could not yet judge.
func Draw(in Input) (Drawing, error) {
	if err := cmp.Or(in.checkNetwork(), in.checkInstallers()); err != nil {
		return Drawing{}, err
	}
	in.Tree.index()
	for _, other := range in.Tree.Teardowns {
		if other.Path == in.Path {
			in.Teardown = other
		}
	}
	d := &drafter{Input: in, Tree: &in.Tree}
	d.takeProps()
	d.chooseDefaults()
	d.chooseManifests()
	d.chooseAccess()
	if err := d.chooseSweep(); err != nil {
		return Drawing{}, err
	}
	if d.Stage == Resolved {
		d.warnOfTheUnseen()
		d.order()
		d.checkEphemeral()
	}
	for _, part := range d.design.parts() {
		d.drawing.Parts = append(d.drawing.Parts, forCDK(part))
	}
	return d.drawing, nil
}

func (d *drafter) takeProps() {
	props := d.Props
	d.design = design{
		path: d.Path, address: d.Address[:16], env: d.Env, nested: d.resourceOf(d.Stack) != nil,
		properties: maps.Clone(d.Properties), functions: d.Functions, framework: d.Framework,
		architecture: cmp.Or(props.Architecture, arm64), workerMemory: strconv.Itoa(cmp.Or(props.WorkerMemorySize, oneVCPU)),
		logDays: cmp.Or(props.LogRetention, threeMonths), logKey: props.LogEncryptionKey,
		workerRole: d.WorkerRole, accessEntry: never, inVpc: whenTrue(d.Network != nil),
	}
	if d.design.logDays == forever {
		d.design.logDays = 0
	}
	if props.LogEncryptionKey != "" {
		d.edit(Edit{Op: ShareLogKey, Value: d.design.shareLogKey()})
	}
	if len(d.Installers) > 0 {
		d.design.installer = d.Installers[0].Arn
	}
	if n := d.Network; n != nil {
		d.design.subnets, d.design.groups = n.SubnetIDs, n.SecurityGroupIDs
		if len(n.SecurityGroupIDs) == 0 {
			d.design.ownGroup = n
		}
	}
}

// ownsCluster reports whether deleting the stack deletes the cluster.
func (d *drafter) ownsCluster() bool { return d.goesWith(d.Stack, d.resources[d.Cluster.Resource]) }

func (d *drafter) scope() string {
	if d.ownsCluster() {
		return cmp.Or(d.Props.Scope, string(settings.ScopeAll))
	}
	return cmp.Or(d.Props.Scope, string(settings.ScopeDeclared))
}

// chooseDefaults sets what depends on whether the stack deletes the cluster. A synth can be wrong about that, since it does not
// see overrides and transforms. So it adds the values that a delete takes if the deployed stack turns out to keep the cluster.
func (d *drafter) chooseDefaults() {
	p, owns := d.design.properties, d.ownsCluster()
	ifStays := object{"Scope": cmp.Or(d.Props.Scope, string(settings.ScopeDeclared)), "Releases": nil, "Leftovers": nil}
	if !d.declares() {
		p["Releases"] = nil
		if own := d.ownReleases(); len(own) > 0 && !is(d.scope(), settings.ScopeAll) {
			p["Releases"] = encode(own)
		} else if len(own) > 0 && d.Props.Scope == "" {
			ifStays["Releases"] = encode(own)
		}
	}
	if d.Props.Leftovers == "" {
		p["Leftovers"] = nil
		// Whoever has told the sweep to delete nothing does not want the teardown to do it instead.
		if owns && (d.Props.Sweep == "" || is(d.Props.Sweep, settings.SweepDelete)) {
			p["Leftovers"], ifStays["Leftovers"] = string(settings.LeftoversDelete), string(settings.LeftoversFail)
		}
	}
	if d.Props.Ephemeral {
		ifStays["Ephemeral"] = "false"
	}
	d.design.acting = object{"Scope": d.scope(), "OwnsCluster": strconv.FormatBool(owns)}
	for name, value := range ifStays {
		d.design.acting[name+properties.IfClusterStays] = whenTrue(owns).then(value)
	}
	d.design.readsStack, d.design.readsNested = owns, owns && d.Cluster.Stack != d.Stack
}

// chooseAccess lets the worker into the cluster.
func (d *drafter) chooseAccess() {
	switch {
	case d.KubectlRole.Arn != "":
		d.assume(d.KubectlRole)
	case d.WorkerRole.Arn != "":
	case !d.Cluster.onlyHasAwsAuth():
		d.design.accessEntry = always
		// A CfnCluster's mode can still be set after this construct is made.
		if d.Stage == Resolved && d.Cluster.Resource == d.Cluster.Path && d.Cluster.takesNoAccessEntries() {
			d.fail("property CfnCluster: it takes no access entries. Set its AccessConfig's AuthenticationMode to " +
				"API_AND_CONFIG_MAP, or pass a WorkerRole or a KubectlRole that administers it")
		}
	case d.Cluster.HasAwsAuth:
		// Only if CDK manages that ConfigMap anyway. CDK overwrites all of it, so to begin managing it would drop
		// the nodes and users that EKS or an operator put there.
		d.edit(Edit{Op: MapWorker})
	case d.Stage >= Built: // until then, a node group could still make CDK manage it
		d.assume(d.Cluster.KubectlRole)
		d.edit(awsAuthPlaceholder)
	}
}

// awsAuthPlaceholder gives the logical id of CDK's aws-auth manifest to a manifest that does nothing.
//
// The first release of this construct always made CDK manage aws-auth. If that resource left the template of such a stack,
// CloudFormation would delete it, and with it the ConfigMap. Updated to another object, with no pruning, it lets go of the
// ConfigMap instead. A synth cannot tell how a stack was deployed, so every such cluster gets the placeholder.
var awsAuthPlaceholder = Edit{Op: ReplaceAwsAuth, Key: "AwsAuthPlaceholder", Value: object{
	"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "helm-teardown-placeholder", "namespace": "kube-system"},
}}

// assume has the worker sign in to the cluster as another role. If this stack creates both roles, it adds the trust too.
func (d *drafter) assume(role Role) {
	d.design.kubectlRole = role.Arn
	if d.WorkerRole.Arn == "" && role.Stack == d.Stack {
		d.edit(Edit{Op: TrustWorker})
	}
}

func (d *drafter) edit(e Edit) {
	e.Value = expand(e.Value)
	d.drawing.Edits = append(d.drawing.Edits, e)
}

func (d *drafter) warn(id, format string, args ...any) {
	d.drawing.Warnings = append(d.drawing.Warnings, warning(id, fmt.Sprintf(d.spell(format), args...)))
}

func (d *drafter) fail(format string, args ...any) {
	d.drawing.Errors = append(d.drawing.Errors, d.errorf(format, args...).Error())
}

// forCDK writes a part's properties as CDK's class for its type takes them.
func forCDK(part Part) Part {
	if strings.HasPrefix(part.Type, "AWS::") {
		part.Properties = expand(camelCase(part.Properties)).(object)
		return part
	}
	expanded := object{}
	for name, value := range part.Properties {
		expanded[name] = expand(value)
	}
	part.Properties = expanded
	return part
}

// freeForm lists the properties whose content CDK passes on as it is.
var freeForm = []string{"AssumeRolePolicyDocument", "PolicyDocument", "Variables"}

func camelCase(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = camelCase(item)
		}
		return items
	case object:
		members := object{}
		for key, member := range value {
			if !slices.Contains(freeForm, key) {
				member = camelCase(member)
			}
			members[lowerFirst(key)] = member
		}
		return members
	}
	return value
}

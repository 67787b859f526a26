package blueprint

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

const sweepPath = "AfterCluster/Default"

// sweepDesign describes the sweep, which is a role, a function and a custom resource. The cluster depends on them,
// so none may refer to it.
type sweepDesign struct {
	// isPart is false if there is no sweep, or if it has a template of its own.
	isPart bool
	// vpc is empty if it is not known.
	mode, vpc, vpcGoes string
	// clusterStack is empty if that is the sweep's own stack. clusterID is the cluster's logical id, as text.
	clusterStack, clusterID string
	// roles and profiles name the nodes' roles that the stack deletes, and the stack's own instance profiles.
	roles, profiles any
}

// addSweep has the function log to the retained group of the reports.
func (d *design) addSweep() {
	s := d.sweep
	d.addRole(sweeper.rolePath(), lambdaService, append([]statement{
		d.useLogKey(),
		{sid: "UseReports", actions: []string{"logs:CreateLogStream", "logs:PutLogEvents", "logs:GetLogEvents"}, resources: []string{arnOf(reportsPath)}},
		{
			sid: "DescribeStack", actions: []string{"cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"},
			resources: []string{cmp.Or(s.clusterStack, ref("AWS::StackId"))},
		},
		{
			sid: "DescribeClusters", actions: []string{"eks:DescribeCluster"}, resources: []string{d.arn("eks", "cluster/*")},
			wildcard: "The role cannot name its own cluster, and it also asks whether another cluster of the VPC still exists.",
		},
		{sid: "FindRemains", actions: findLeftoverActions, resources: everything, wildcard: noResourceLevel},
		d.readInstanceProfiles(),
	}, d.onlyIf(d.both(whenTrue(s.vpc != ""), d.mayBe(s.mode, string(settings.SweepDelete))), d.sweepDeletes()...)...))

	function := d.function(sweeper, object{properties.EnvReportGroup: refOf(reportsPath)})
	function.Properties["LoggingConfig"] = object{"LogGroup": refOf(reportsPath)}
	d.add(function)
	d.add(customResource(sweepPath, properties.SweepType, sweeper.arn(), object{
		"Mode": s.mode, "VpcId": orNil(s.vpc), "VpcGoes": s.vpcGoes, "Leftovers": d.properties["Leftovers"],
		"ClusterStackId": orNil(s.clusterStack), "ClusterLogicalId": orNil(s.clusterID), "Roles": s.roles, "InstanceProfiles": s.profiles,
	}))
}

// chooseSweep adds none unless this stack creates the cluster, since only then can anything follow the cluster's deletion.
func (d *drafter) chooseSweep() error {
	cluster := d.resources[d.Cluster.Resource]
	if is(d.Props.Sweep, settings.SweepOff) {
		return nil
	}
	if d.within(d.Stack, cluster) == nil {
		if d.Props.Sweep != "" {
			d.warn("noSweep", "Sweep has no effect, because this stack does not create the cluster. Add a HelmTeardown to the stack that does.")
		}
		return nil
	}
	vpc := d.resources[d.Cluster.Vpc.target()]
	vpcGoes := vpc != nil && vpc.is(vpcKind) && d.goesWith(d.Stack, vpc)
	s := sweepDesign{isPart: true, mode: d.sweepMode(vpcGoes), vpc: d.Cluster.Vpc.Value, vpcGoes: strconv.FormatBool(vpcGoes)}
	if s.vpc == "" && d.Network != nil {
		s.vpc = d.Network.VpcID
	}
	if cluster.Stack == d.Stack {
		s.clusterID = cluster.LogicalID
	}
	if is(d.Props.Sweep, settings.SweepDelete) && s.vpc == "" {
		return d.errorf("property Sweep: the cluster's VPC is not known, and the sweep may delete only there. Set the property Vpc")
	}
	d.design.sweep = s
	return nil
}

func (d *drafter) sweepMode(vpcGoes bool) string {
	switch chosen, leftovers := d.Props.Sweep, d.Props.Leftovers; {
	case isToken(chosen):
		return chosen
	case chosen != "":
		return strings.ToLower(strings.TrimSpace(chosen))
	case d.ownsCluster() && vpcGoes && (leftovers == "" || is(leftovers, settings.LeftoversDelete)):
		return string(settings.SweepDelete)
	}
	return string(settings.SweepReport)
}

// orderSweep makes CloudFormation delete the sweep after the cluster, and before the network and the nodes' roles.
// Whatever depends on the cluster goes before the sweep, and so is out of its reach.
func (d *drafter) orderSweep(g *graph) {
	if !d.design.sweep.isPart {
		return
	}
	sweep, cluster := g.at(d.Path+"/"+sweepPath), g.at(d.within(d.Stack, d.resources[d.Cluster.Resource]).Path)
	// A dependency of this whole construct on the cluster cannot hold for the sweep and what it uses.
	needed := sweep.reach()
	for _, n := range g.under(d.Path) {
		if needed[n] {
			d.dropDependenciesOn(n, cluster)
		}
	}
	if !d.dependOn(cluster, sweep) {
		d.design.sweep.mode = string(settings.SweepOff)
		d.warn("noSweep", "The sweep is off, because it needs something that cannot outlive the cluster: the VPC or the LogEncryptionKey. "+
			"What the cluster leaves behind may keep the VPC from being deleted.")
		return
	}
	var roles, profiles []string
	for _, n := range g.nodes {
		if n.holds(sweptKinds...) {
			d.dependOn(sweep, n)
		}
		// A Ref to a resource with a Condition is invalid, and a role that is retained is blocked by nothing.
		if n.Condition != "" {
			continue
		}
		if isNodeRole(n.Resource) && !n.Retained && d.dependOn(sweep, n) {
			roles = append(roles, ref(n.LogicalID))
		}
		if n.is(instanceProfileKind) && d.dependOn(sweep, n) {
			profiles = append(profiles, ref(n.LogicalID))
		}
	}
	d.design.sweep.roles, d.design.sweep.profiles = whenTrue(roles != nil).then(roles), whenTrue(profiles != nil).then(profiles)
}

// isNodeRole reports whether a resource is a role that can be in an instance profile.
func isNodeRole(r *Resource) bool {
	return r.is(roleKind) && strings.Contains(fmt.Sprint(r.resolved("assumeRolePolicyDocument")), "ec2.amazonaws.com")
}

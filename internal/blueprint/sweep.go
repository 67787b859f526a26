package blueprint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

const (
	sweepPath       = "AfterCluster/Default"
	sweepPolicyPath = "Sweep/Policy/Resource"
)

// sweepDesign describes the sweep, which is a role, a policy, a function and a custom resource. The cluster depends on them,
// so none may refer to it.
type sweepDesign struct {
	// isPart is false if there is no sweep, or if it has a template of its own.
	isPart bool
	// vpc is empty if it is not known.
	mode, vpc, vpcGoes string
	// clusterStack is empty if that is the sweep's own stack. clusterID is the cluster's logical id, as text.
	clusterStack, clusterID string
	// clusterName is empty if the name is generated. clusterPattern matches the name in either case.
	clusterName, clusterPattern string
	// identity copies the cluster's properties that can make CloudFormation replace it.
	identity any
	// roles and profiles name the nodes' roles that the stack deletes, and the stack's own instance profiles.
	roles, profiles any
	// zones has the ids of the hosted zones that the stack deletes.
	zones []string
}

// addSweep has the function log to the retained group of the reports.
func (d *design) addSweep() {
	s := d.sweep
	stackID, deletes := cmp.Or(s.clusterStack, ref("AWS::StackId")), d.both(whenTrue(s.vpc != ""), d.mayBe(s.mode, string(settings.SweepDelete)))
	role := d.roleWith(sweeper.rolePath(), lambdaService, append([]statement{
		d.useLogKey(),
		{sid: "UseReports", actions: []string{"logs:CreateLogStream", "logs:PutLogEvents", "logs:GetLogEvents"}, resources: []string{arnOf(reportsPath)}},
		{sid: "DescribeStack", actions: []string{"cloudformation:DescribeStacks", "cloudformation:DescribeStackEvents"}, resources: []string{stackID}},
		d.readTemplate(stackID, always),
		{sid: "FindRemains", actions: append([]string{"route53:ListHostedZones"}, findLeftoverActions...), resources: everything, wildcard: noResourceLevel},
		d.readInstanceProfiles(),
		{
			sid: "FindRecords", actions: []string{"route53:ListResourceRecordSets"}, resources: d.zoneArns("*"),
			wildcard: "A record in any zone may point at one of the cluster's load balancers.",
		},
		{
			sid: "SweepRecords", actions: []string{"route53:ChangeResourceRecordSets"}, resources: d.zoneArns(s.zones...), when: d.both(whenTrue(s.zones != nil), deletes),
			conditions: object{"ForAllValues:StringEquals": object{"route53:ChangeResourceRecordSetsActions": "DELETE"}},
		},
	}, d.eraseRecords()...))
	role.Properties["Tags"] = ownedRoleTags
	d.add(role)

	// The rights that name the cluster or its VPC are in a managed policy, because a new Description replaces that. So when an update
	// replaces the cluster, the rights over the old one last until CloudFormation cleans up, which is when they are needed.
	content, accepted := policy(slices.Concat([]statement{{
		sid: "DescribeClusters", actions: []string{"eks:DescribeCluster"}, resources: []string{d.arn("eks", "cluster/*")},
		wildcard: "The role cannot name its own cluster, and it also asks whether another cluster of the VPC still exists.",
	}}, d.onlyIf(deletes, d.sweepDeletes()...), d.deleteData()))
	d.add(Part{Path: sweepPolicyPath, Type: "AWS::IAM::ManagedPolicy", Accepted: accepted, Properties: object{
		"Description":    "Helm teardown: the sweep after cluster " + s.clusterPattern + " in " + cmp.Or(s.vpc, "its VPC"),
		"PolicyDocument": content, "Roles": []string{refOf(sweeper.rolePath())},
	}})

	function := d.function(sweeper, object{properties.EnvReportGroup: refOf(reportsPath)})
	function.Properties["LoggingConfig"] = object{"LogGroup": refOf(reportsPath)}
	d.add(function)
	resource := customResource(sweepPath, properties.SweepType, sweeper.arn(), object{
		"Mode": s.mode, "VpcId": orNil(s.vpc), "VpcGoes": s.vpcGoes, "Leftovers": d.properties["Leftovers"], "Ephemeral": d.properties["Ephemeral"],
		"ClusterStackId": orNil(s.clusterStack), "ClusterLogicalId": orNil(s.clusterID), "ClusterIdentity": s.identity,
		"Roles": s.roles, "InstanceProfiles": s.profiles, "HostedZones": whenTrue(s.zones != nil).then(s.zones),
		"WorkerSecurityGroupId": whenTrue(d.ownGroup != nil).then(attribute(groupPath, "GroupId")),
	})
	resource.DependsOn = []string{sweepPolicyPath}
	d.add(resource)
}

func (d *design) zoneArns(ids ...string) (arns []string) {
	for _, id := range ids {
		arns = append(arns, "arn:"+d.env.Partition+":route53:::hostedzone/"+id)
	}
	return arns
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
	d.design.readsNested = d.design.readsNested || vpcGoes && vpc.Stack != d.Stack
	s := sweepDesign{isPart: true, vpc: d.Cluster.Vpc.Value, vpcGoes: strconv.FormatBool(vpcGoes)}
	if s.vpc == "" && d.Network != nil {
		s.vpc = d.Network.VpcID
	}
	s.mode = d.sweepMode(s.vpc != "")
	d.identifyCluster(&s, cluster)
	if is(d.Props.Sweep, settings.SweepDelete) && s.vpc == "" {
		return d.errorf("property Sweep: the cluster's VPC is not known, and the sweep may delete only there. Set the property Vpc")
	}
	d.design.sweep = s
	return nil
}

func (d *drafter) sweepMode(knowsVpc bool) string {
	switch chosen := d.Props.Sweep; {
	case isToken(chosen):
		return chosen
	case chosen != "":
		return strings.ToLower(strings.TrimSpace(chosen))
	case !d.ownsCluster() || !is(d.design.text("Leftovers"), settings.LeftoversDelete):
		return string(settings.SweepReport)
	case knowsVpc:
		return string(settings.SweepDelete)
	}
	if d.Stage == Resolved {
		d.warn("noSweep", "The sweep will only report, because the cluster's VPC is not known and it may delete only there. Set the property Vpc.")
	}
	return string(settings.SweepReport)
}

// replacingProperties are those of a cluster in which a change can make CloudFormation replace it.
var replacingProperties = []string{
	"name", "roleArn", "accessConfig", "bootstrapSelfManagedAddons", "encryptionConfig", "kubernetesNetworkConfig", "outpostConfig", "resourcesVpcConfig",
}

// generatedNameShares is how much of a cluster's logical id is sure to be in a name that is generated for it.
const generatedNameShares = 20

// identifyCluster tells the sweep what it can of the cluster without referring to it. The cluster's properties may be copied,
// since whatever they refer to exists before the cluster does. But their references mean nothing in another stack.
func (d *drafter) identifyCluster(s *sweepDesign, cluster *Resource) {
	name := d.Cluster.config()["name"]
	s.clusterName, _ = name.(string)
	s.clusterPattern = cmp.Or(s.clusterName, "*")
	if cluster.Stack != d.Stack {
		return
	}
	identity := object{}
	for _, key := range replacingProperties {
		identity[key] = d.Cluster.config()[key]
	}
	s.clusterID, s.identity = cluster.LogicalID, identity
	if call, isFunction := name.(object); isFunction && call["Fn::If"] == nil { // of which a branch may be no name at all
		s.clusterName = mark + encode(call) + mark
		s.clusterPattern = s.clusterName
	} else if name == nil && !isToken(s.clusterID) {
		s.clusterPattern = fmt.Sprintf("*%.*s*", generatedNameShares, s.clusterID)
	}
}

// orderSweep makes CloudFormation delete the sweep after the cluster, and before the network, the hosted zones and the nodes' roles.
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
		if n.is(zoneKind) && !n.Retained && d.dependOn(sweep, n) {
			d.design.sweep.zones = append(d.design.sweep.zones, ref(n.LogicalID))
		}
	}
	d.design.sweep.roles, d.design.sweep.profiles = whenTrue(roles != nil).then(roles), whenTrue(profiles != nil).then(profiles)
}

// isNodeRole reports whether a resource is a role that can be in an instance profile.
func isNodeRole(r *Resource) bool {
	return r.is(roleKind) && strings.Contains(fmt.Sprint(r.resolved("assumeRolePolicyDocument")), "ec2.amazonaws.com")
}

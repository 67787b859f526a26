package blueprint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// orderManifests makes CloudFormation delete, before the teardown, the manifests over whose objects it would refuse:
// they are in no release, and may need a controller that one of the stack's charts installs.
func (d *drafter) orderManifests(l level) {
	for _, n := range l.nodes {
		i := slices.IndexFunc(n.contents, d.mayHoldStrays)
		if i < 0 || n.holds(properties.TeardownType) {
			continue
		}
		earlier := n.reach()
		if earlier[l.teardown] || !slices.ContainsFunc(l.nodes, func(other *node) bool { return earlier[other] && other.holds(chartKind) }) {
			continue
		}
		// To go first it must be created last, so nothing but another manifest may need it. A chart that waits for its pods
		// may need it without saying so, as it does a NodePool or an ExternalSecret.
		needsIt := func(other *node) bool {
			if other.is(manifestKind) || !other.holds(inClusterKinds...) {
				return false
			}
			return other.reach()[n] || !earlier[other] && slices.ContainsFunc(other.contents, waitsForPods)
		}
		if j := slices.IndexFunc(l.nodes, needsIt); j >= 0 {
			d.warn("goesLate", "%s is deleted after the teardown, because %s may need it. If its objects need the controller of one of this stack's releases, "+
				"the teardown will refuse. Set Strays to delete, or move the manifest to a stack that depends on this one.", n.contents[i].Path, l.nodes[j].Path)
		} else if !d.dependOn(n, l.teardown) {
			d.warn("goesLate", teardownDependsOnIt, n.Path)
		}
	}
}

// mayHoldStrays reports whether a resource is a manifest with an object that can need a controller in order to go,
// and the teardown would refuse over such an object instead of deleting it.
func (d *drafter) mayHoldStrays(r *Resource) bool {
	blocks := is(d.Props.Strays, settings.StraysBlock) || d.Props.Strays == "" && is(d.scope(), settings.ScopeDeclared)
	if !blocks || !r.is(manifestKind) || !d.Cluster.isTargetOf(r) {
		return false
	}
	manifest := literalText(r.resolved("Manifest"))
	return loadBalancerObject.MatchString(manifest) || slices.ContainsFunc(apiGroup.FindAllStringSubmatch(manifest, -1), func(match []string) bool {
		return !builtInGroup.MatchString(match[1])
	})
}

// These match the JSON of a manifest, which cannot be parsed while it has tokens.
var (
	loadBalancerObject = regexp.MustCompile(`"kind":"Ingress"|"type":"LoadBalancer"`)
	apiGroup           = regexp.MustCompile(`"apiVersion":"([^"/]+)/`)
	builtInGroup       = regexp.MustCompile(`^\w+((\.authorization|\.apiserver)?\.k8s\.io)?$`)
)

// literalText is a resolved string, without the parts that only a deploy can fill in.
func literalText(value any) string {
	join, _ := value.(object)
	if arguments, _ := join["Fn::Join"].([]any); len(arguments) == 2 {
		parts, _ := arguments[1].([]any)
		var text strings.Builder
		for _, part := range parts {
			text.WriteString(literalText(part))
		}
		return text.String()
	}
	text, _ := value.(string)
	return text
}

func waitsForPods(r *Resource) bool {
	return r.is(chartKind) && (r.Given["Wait"] == true || r.Given["Atomic"] == true)
}

package infra

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
)

// orderManifests makes CloudFormation delete, before the teardown, the manifests over whose objects it would refuse:
// they are in no release, and may need a controller that one of the stack's charts installs.
func (t *HelmTeardown) orderManifests(l level) {
	for _, n := range l.graph {
		i := slices.IndexFunc(n.contents, t.mayHoldStrays)
		if i < 0 || n.holds(teardownType) {
			continue
		}
		earlier := n.reach()
		if earlier[l.teardown] || !slices.ContainsFunc(l.graph, func(other *node) bool { return earlier[other] && other.holds(chartKind) }) {
			continue
		}
		// To go first it must be created last, so nothing but another manifest may need it. A chart that waits for its pods
		// may need it without saying so, as it does a NodePool or an ExternalSecret.
		needsIt := func(other *node) bool {
			if other.kind == manifestKind || !other.holds(inClusterKinds...) {
				return false
			}
			return other.reach()[n] || !earlier[other] && slices.ContainsFunc(other.contents, waitsForPods)
		}
		if j := slices.IndexFunc(l.graph, needsIt); j >= 0 {
			t.warn("goesLate", "%s is deleted after the teardown, because %s may need it. If its objects need the controller of one of this stack's releases, "+
				"the teardown will refuse. Set Strays to delete, or move the manifest to a stack that depends on this one.", path(n.contents[i]), l.graph[j].path)
		} else if !n.dependOn(l.teardown) {
			t.warn("goesLate", "%s should be deleted before the teardown, but the teardown depends on it. Remove that dependency.", n.path)
		}
	}
}

// mayHoldStrays reports whether a resource is a manifest with an object that can need a controller in order to go,
// and the teardown would refuse over such an object instead of deleting it.
func (t *HelmTeardown) mayHoldStrays(resource awscdk.CfnResource) bool {
	blocks := t.props.Strays == StraysBlock || t.props.Strays == "" && t.scope() == ScopeDeclared
	if !blocks || !isKind(resource, manifestKind) || !t.cluster.isTargetOf(resource) {
		return false
	}
	properties, _ := resolvedProperties(resource).(map[string]any)
	manifest := literalText(properties["Manifest"])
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
	join, _ := value.(map[string]any)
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

func waitsForPods(resource awscdk.CfnResource) bool {
	if !isKind(resource, chartKind) {
		return false
	}
	properties := *resource.CfnProperties()
	return properties["Wait"] == true || properties["Atomic"] == true
}

package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// PolicyName is the name of the admission policy and of its binding.
const PolicyName = "helm-teardown"

// LiftCommand is how anybody can lift the policy.
const LiftCommand = "kubectl delete validatingadmissionpolicybinding " + PolicyName

// NoPolicy is the warning for a cluster that has no admission policies, or does not allow this one.
const NoPolicy = "The admission policy could not be created, so nothing stops a controller from putting a load balancer back"

const (
	// policyLife is how long the policy lasts. That covers the deletion of the cluster, and frees one that lives on after all.
	policyLife = 2 * time.Hour
	// expiresAnnotation holds the end of that time, in RFC 3339.
	expiresAnnotation = object.OwnAnnotationPrefix + "expires"
)

// PolicyResources lists where the binding and the policy are served, in the order in which they are lifted.
var PolicyResources = []object.Resource{
	{Kind: object.AdmissionBinding, Version: "v1", Plural: "validatingadmissionpolicybindings"},
	{Kind: object.AdmissionPolicy, Version: "v1", Plural: "validatingadmissionpolicies"},
}

// LiftStep deletes the policy or its binding.
func LiftStep(o *object.Object) Step {
	return Step{Verb: Delete, ID: o.ID, change: Change{Target: o, Delete: true}}
}

// afterAdmissionPolicy has the API server refuse new load balancers, host names and NodePools before the first is deleted.
// That stops whoever would put one back, even from another cluster. A rollback leaves a cluster that is still in use.
func afterAdmissionPolicy(b *builder) {
	if !b.all() || !b.KeepInstalledBefore.IsZero() {
		return
	}
	kinds := b.deniedKinds()
	denied := lists.Only(b.going, func(o *object.Object) bool {
		if o.Is(object.Service) {
			return controllers.NamesHost(o)
		}
		return o.Is(kinds...)
	})
	steps, possible := b.admissionStepsFor(kinds)
	if !possible && len(denied) > 0 {
		b.warn("", nil, NoPolicy)
	}
	b.enforcing = possible
	for _, step := range steps {
		node := b.addStep(step)
		b.admissionSteps = append(b.admissionSteps, step)
		b.graph.Link(b.prepared, node, structure)
		for _, o := range denied {
			b.sequence(node, b.just(o).node, structure, "the admission policy has to be in place first")
		}
	}
}

// deniedKinds leaves out TargetGroupBindings, which a controller makes again while it takes an Ingress group apart.
func (b *builder) deniedKinds() []ident.Kind {
	kinds := append(slices.Clone(controllers.LoadBalancerKinds), controllers.NodePool)
	if policy.DeletesDNSRecords(b.m) {
		kinds = append(kinds, controllers.HostKinds...)
	}
	slices.SortFunc(kinds, func(x, y ident.Kind) int { return cmp.Compare(x.String(), y.String()) })
	return lists.Only(slices.Compact(kinds), func(kind ident.Kind) bool {
		_, served := b.m.Resources[kind]
		return served && kind.Kind != controllers.BindingKind
	})
}

// admissionStepsFor gives the steps that are still needed for the policy to last for the rest of this run, and reports whether it can.
func (b *builder) admissionStepsFor(kinds []ident.Kind) (steps []Step, possible bool) {
	expires := b.Now.Add(policyLife).UTC().Format(time.RFC3339)
	manifests := map[ident.Kind]object.Body{
		object.AdmissionPolicy:  b.policyManifest(kinds, expires),
		object.AdmissionBinding: {"spec": map[string]any{"policyName": PolicyName, "validationActions": []any{"Deny"}}},
	}
	for _, resource := range slices.Backward(PolicyResources) {
		id, manifest := resource.Kind.Object("", PolicyName), manifests[resource.Kind]
		if b.m.Resources[id.Kind].Version != resource.Version || b.m.GapFor(id.Kind) != nil || b.CannotPatch.Has(id) {
			return nil, false
		}
		switch live := b.m.Find(id); {
		case live == nil:
			manifest["apiVersion"], manifest["kind"] = id.Kind.Group+"/"+resource.Version, id.Kind.Kind
			_ = unstructured.SetNestedField(manifest, PolicyName, "metadata", "name") // the path holds only maps
			steps = append(steps, Step{Verb: Enforce, ID: id, change: Change{Create: manifest}})
		case live.Is(object.AdmissionPolicy) && b.expiresSoon(live):
			steps = append(steps, patchStep(Enforce, live, manifest))
		}
	}
	if len(steps) > 0 {
		steps[0] = steps[0].noting(report.Changed, "", policyNote)
	}
	return steps, true
}

// policyNote is worded to follow the name of the policy.
const policyNote = "refuses new load balancers and NodePools for two hours, or until the teardown fails. To lift it, run `" + LiftCommand + "`"

// IsPolicyNote reports whether a note says that the policy is in place.
func IsPolicyNote(n report.Note) bool { return n.Text == policyNote }

func (b *builder) expiresSoon(live *object.Object) bool {
	expires, err := time.Parse(time.RFC3339, live.Annotations[expiresAnnotation])
	return err != nil || expires.Before(b.Now.Add(policyLife/2))
}

// policyManifest compares the time at which the API server stamps a new object with a fixed one, and so expires by itself.
func (b *builder) policyManifest(kinds []ident.Kind, expires string) object.Body {
	var rules []any
	for _, kind := range kinds {
		rules = append(rules, map[string]any{
			"apiGroups": []any{kind.Group}, "apiVersions": []any{"*"}, "resources": []any{b.m.Resources[kind].Plural}, "operations": []any{"CREATE"},
		})
	}
	ordinary := "request.kind.kind == 'Service' && object.spec.type != 'LoadBalancer'"
	if policy.DeletesDNSRecords(b.m) {
		ordinary += " && !(has(object.metadata.annotations) && object.metadata.annotations.exists(key, key.startsWith('external-dns.') && key.endsWith('/hostname')))"
	}
	manifest := object.Annotate(expiresAnnotation, expires)
	manifest["spec"] = map[string]any{
		"failurePolicy": "Ignore", "matchConstraints": map[string]any{"resourceRules": rules},
		"validations": []any{map[string]any{
			"expression": fmt.Sprintf("timestamp(object.metadata.creationTimestamp) >= timestamp('%s') || %s", expires, ordinary),
			"reason":     "Forbidden",
			"message": fmt.Sprintf("helm-teardown is emptying this cluster, and refuses new load balancers, host names and NodePools until %s. "+
				"To lift that, run: %s", expires, LiftCommand),
		}},
	}
	return manifest
}

package graph

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// confidence is how strongly a workload is marked out as the controller of a kind.
type confidence int

const (
	unrelated confidence = iota
	// mayUpdate is a wildcard grant, or a grant to something that is no controller by nature, such as a CI runner's pod.
	mayUpdate
	// namesKind is a role of its own that names the kind or its API group. A dashboard may have that too.
	namesKind
	// certain is a known controller, a workload in the release that ships the CRD, or one that may update the status.
	certain
)

// candidate is a workload that may be a controller. Its reason is worded to follow its name.
type candidate struct {
	*Workload
	confidence confidence
	reason     string
	// isHelper is set if its role names the kind, and a resource of the same API group owns it.
	isHelper bool
}

// controllerKey is all that the search for an object's controller depends on.
type controllerKey struct {
	kind ident.Kind
	// namespace is anyNamespace if no workload has a grant that is limited to the object's.
	namespace string
	controllers.Match
	// implementation is the controller name in the object's class, and classHolder the release that holds that class.
	implementation string
	classHolder    ident.Release
}

const anyNamespace = "*"

// candidates is the result of that search.
type candidates struct {
	sure, possible *Need
	// copies holds the sure ones by release, if they are all copies of one operator.
	copies map[ident.Release]*Need
}

// Controllers gives the sure and the possible controllers for one of an object's cleanups. Either need may be empty.
func (m *Model) Controllers(o *object.Object, cleanup controllers.Match) (sure, possible *Need) {
	if cleanup.Controller == controllers.CSI {
		return m.DriverNeed(m.DriverOf(o)), noNeed
	}
	key := controllerKey{o.ID.Kind, o.ID.Namespace, cleanup, m.Implementation(o), m.home[m.byID[o.Class]]}
	if o.Is(object.GatewayClass, object.IngressClass) {
		key.classHolder = m.home[o]
	}
	if key.namespace != "" && len(m.updatersOf(key.kind).byNamespace[key.namespace]) == 0 {
		key.namespace = anyNamespace
	}
	found := m.candidatesFor(key)
	return cmp.Or(found.copies[m.home[o]], found.sure), found.possible
}

// Operator gives the sure controllers of a custom resource, whether it has a finalizer or not.
func (m *Model) Operator(o *object.Object) *Need {
	sure, _ := m.Controllers(o, controllers.Match{})
	return sure
}

// OperatorOfKind is Operator for the objects of a kind that cannot be seen.
func (m *Model) OperatorOfKind(kind ident.Kind) *Need {
	if m.Definition(kind) == nil {
		return noNeed
	}
	return m.candidatesFor(controllerKey{kind: kind, namespace: anyNamespace}).sure
}

func (m *Model) candidatesFor(key controllerKey) *candidates {
	return m.searches.get(key, func() *candidates {
		sure, possible := choose(m.narrowByClass(m.weighAll(key), key), key)
		found := &candidates{sure: m.controllerNeed(key, sure, true), possible: m.controllerNeed(key, possible, false)}
		if len(sure) > 1 && lists.Every(sure, func(c candidate) bool { return c.images() == sure[0].images() }) {
			found.copies = map[ident.Release]*Need{}
			for _, own := range lists.GroupBy(sure, func(c candidate) ident.Release { return m.home[c.Object] }) {
				need := m.controllerNeed(key, own, true)
				need.copies, found.copies[m.home[own[0].Object]] = found.sure, need
			}
			delete(found.copies, "")
		}
		return found
	})
}

// choose is sure of the candidates with the best evidence, of their copies and of their helpers. Those one step below are possible.
func choose(all []candidate, key controllerKey) (sure, possible []candidate) {
	best, images := namesKind, sets.New[string]()
	for _, c := range all {
		best = max(best, c.confidence)
	}
	for _, c := range all {
		if c.confidence == best && len(c.Pod.Images) > 0 {
			images.Insert(c.images())
		}
	}
	identified := key.Controller != nil && best == certain
	for _, c := range all {
		switch {
		case c.confidence == best, images.Has(c.images()), c.isHelper:
			sure = append(sure, c)
		case c.confidence == best-1 && !identified:
			possible = append(possible, c)
		}
	}
	return sure, possible
}

func (m *Model) controllerNeed(key controllerKey, chosen []candidate, sure bool) *Need {
	if len(chosen) == 0 {
		return noNeed
	}
	var workloads []*Workload
	for _, c := range chosen {
		workloads = append(workloads, c.Workload)
	}
	evidence := fmt.Sprintf("needs %s, which %s", m.listed(workloads), chosen[0].reason)
	if key.Finalizer != "" {
		evidence = fmt.Sprintf("carries %s, and %s %s", key.Finalizer, m.listed(workloads), chosen[0].reason)
	}
	n := m.Running(Controller, workloads, evidence)
	n.Sure = sure
	for _, w := range workloads {
		n.Objects = append(n.Objects, m.roleParts(w, key.kind)...)
	}
	return n
}

// listed names the first of some workloads, and a few of those of other releases.
func (m *Model) listed(workloads []*Workload) string {
	names := sets.New[string]()
	for _, w := range workloads {
		names.Insert(m.Name(w))
	}
	first := m.Name(workloads[0])
	if names.Delete(first); len(names) == 0 {
		return first
	}
	return fmt.Sprintf("%s (with %s)", first, report.Some(sets.List(names), 0))
}

// narrowByClass drops the candidates that an object's class rules out, unless that would leave none.
func (m *Model) narrowByClass(all []candidate, key controllerKey) []candidate {
	implements := func(c candidate) bool {
		return slices.ContainsFunc(c.Runs, func(known *controllers.Controller) bool { return slices.Contains(known.Classes, key.implementation) })
	}
	holdsClass := func(c candidate) bool {
		return key.classHolder != "" && m.home[c.Object] == key.classHolder && c.confidence >= namesKind
	}
	for _, fits := range []func(candidate) bool{implements, holdsClass} {
		if fitting := lists.Only(all, fits); len(fitting) > 0 {
			all = fitting
		}
	}
	return all
}

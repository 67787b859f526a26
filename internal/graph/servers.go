package graph

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Evidence is why a workload may be an object's controller. It is worded to follow the workload's name.
type Evidence string

// The kinds of evidence, apart from running a known controller or a driver.
const (
	ShipsCRD  Evidence = "ships its CRD"
	MayUpdate Evidence = "may update that kind"
)

// Candidate is a workload that may serve a finalizer.
type Candidate struct {
	*Workload
	Evidence Evidence
}

// Servers is the union of all evidence of who serves a finalizer, among releases and workloads in none.
type Servers struct {
	// Likely candidates have evidence that is strong enough to delete or to refuse by.
	Likely []Candidate
	// Possible candidates have only a grant on a built-in kind, or a wildcard grant. That only orders.
	Possible []Candidate
	// Rivals are the possible candidates that have a second sign: their grant names the kind's API group, or they run
	// the same images as a likely one. That is enough to protect an object, but not to delete one.
	Rivals []Candidate
}

// Best gives the likely candidates, or the possible ones if there are none.
func (s Servers) Best() []Candidate {
	if len(s.Likely) > 0 {
		return s.Likely
	}
	return s.Possible
}

type serverKey struct {
	kind       ident.Kind
	namespace  string
	class      ident.Object
	controller *controllers.Controller
	// name is the finalizer, or the CSI driver. implementation is the controller name in the object's class.
	name, implementation string
}

// Servers finds the candidates for one of an object's demands.
func (m *Model) Servers(o *object.Object, demand controllers.Demand) Servers {
	if demand.Controller == controllers.CSI {
		return Servers{Likely: m.Drivers(m.DriverOf(o))}
	}
	key := serverKey{o.ID.Kind, o.ID.Namespace, o.Class, demand.Controller, demand.Finalizer, m.Implementation(o)}
	if o.Is(object.GatewayClass, object.IngressClass) {
		key.class = o.ID
	}
	servers, known := m.servers[key]
	if !known {
		servers = m.findServers(key)
		m.servers[key] = servers
	}
	return servers
}

// Operators finds the workloads that may manage an object, whether it has a finalizer or not.
func (m *Model) Operators(o *object.Object) []Candidate {
	return m.Servers(o, controllers.Demand{}).Likely
}

func (m *Model) findServers(key serverKey) Servers {
	var s Servers
	updaters := m.updatersOf(key.kind)
	listed := map[*Workload]bool{}
	likely := func(w *Workload, evidence Evidence) {
		s.Likely, listed[w] = append(s.Likely, Candidate{w, evidence}), true
	}
	for _, w := range m.runners[key.controller] {
		if updaters.access(w, key) != elsewhere {
			likely(w, Evidence("runs "+key.controller.Name))
		}
	}
	for _, w := range slices.Concat(updaters.byNamespace[""], updaters.byNamespace[key.namespace]) {
		switch {
		case listed[w]:
		case slices.Contains(updaters.shippers, m.home[w.Object]):
			likely(w, ShipsCRD)
		case updaters.access(w, key) == byName && !object.BuiltIn(key.kind), m.namedAfter(key.name, w):
			likely(w, MayUpdate)
		default:
			s.Possible, listed[w] = append(s.Possible, Candidate{w, MayUpdate}), true
		}
	}
	// A release that ships the CRD counts even if no grant shows which of its workloads is the controller.
	for _, id := range updaters.shippers {
		if slices.ContainsFunc(m.byRelease[id], func(w *Workload) bool { return updaters.access(w, key) != none }) {
			continue
		}
		for _, w := range m.byRelease[id] {
			if !listed[w] {
				likely(w, ShipsCRD)
			}
		}
	}
	s.Likely = m.narrowByClass(s.Likely, key)
	if !object.BuiltIn(key.kind) {
		s.Rivals = slices.DeleteFunc(slices.Clone(s.Possible), func(c Candidate) bool {
			return !slices.Contains(c.UpdatedGroups(), key.kind.Group) && !slices.ContainsFunc(s.Likely, c.runsSameAs)
		})
		fitting := m.narrowByClass(slices.Concat(s.Likely, s.Rivals), key)
		s.Rivals = slices.DeleteFunc(s.Rivals, func(c Candidate) bool { return !slices.Contains(fitting, c) })
	}
	return s
}

// runsSameAs ignores the images' tags and digests.
func (c Candidate) runsSameAs(other Candidate) bool {
	return len(c.Pod.Images) > 0 && slices.EqualFunc(c.Pod.Images, other.Pod.Images, func(a, b string) bool {
		return controllers.Repository(a) == controllers.Repository(b)
	})
}

// access is how a workload may update a kind, which it has to in order to remove a finalizer.
type access int

const (
	none access = iota
	// elsewhere means only in other namespaces than the object's.
	elsewhere
	byWildcard
	byName
)

// updaters are the workloads that may update one kind. The empty namespace stands for the whole cluster.
type updaters struct {
	byNamespace map[string][]*Workload
	grants      map[*Workload]map[string]access
	shippers    []ident.Release
}

func (m *Model) updatersOf(kind ident.Kind) *updaters {
	if known := m.updaters[kind]; known != nil {
		return known
	}
	u := &updaters{byNamespace: map[string][]*Workload{}, grants: map[*Workload]map[string]access{}, shippers: m.Shippers(kind)}
	plural := m.Resources[kind].Plural
	for _, w := range m.privileged {
		for _, g := range w.grants {
			if g.Named || !g.Covers(kind.Group, plural, "update", "patch") {
				continue
			}
			granted := byWildcard
			if slices.Contains(g.Groups, kind.Group) && slices.Contains(g.Resources, plural) {
				granted = byName
			}
			u.add(w, g.namespace, granted)
		}
	}
	m.updaters[kind] = u
	return u
}

func (u *updaters) add(w *Workload, namespace string, granted access) {
	if u.grants[w] == nil {
		u.grants[w] = map[string]access{}
	}
	if u.grants[w][namespace] == none {
		u.byNamespace[namespace] = append(u.byNamespace[namespace], w)
	}
	u.grants[w][namespace] = max(u.grants[w][namespace], granted)
}

func (u *updaters) access(w *Workload, key serverKey) access {
	grants := u.grants[w]
	if best := max(grants[""], grants[key.namespace]); best != none || len(grants) == 0 {
		return best
	}
	// Many controllers may update Secrets or Services in their own namespace. That says nothing about their scope.
	if object.BuiltIn(key.kind) || key.namespace == "" {
		return none
	}
	return elsewhere
}

// namedAfter reports whether a finalizer is named after one of a workload's own API groups: one whose CRDs its
// release ships, or one in which it may update some kind.
func (m *Model) namedAfter(finalizer string, w *Workload) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	inGroup := func(group string) bool {
		rest, found := strings.CutSuffix(domain, group)
		if !found || object.BuiltIn(ident.Kind{Group: group}) {
			return false
		}
		return rest == "" || strings.HasSuffix(rest, ".")
	}
	return slices.ContainsFunc(m.groups[m.home[w.Object]], inGroup) || slices.ContainsFunc(w.UpdatedGroups(), inGroup)
}

// narrowByClass drops the candidates that an object's class rules out, unless that would leave none.
func (m *Model) narrowByClass(candidates []Candidate, key serverKey) []Candidate {
	var classHolder ident.Release
	if class := m.byID[key.class]; class != nil {
		classHolder = m.home[class]
	}
	for _, fits := range []func(Candidate) bool{
		func(c Candidate) bool {
			return slices.ContainsFunc(c.Runs, func(known *controllers.Controller) bool { return slices.Contains(known.Classes, key.implementation) })
		},
		func(c Candidate) bool { return classHolder != "" && m.home[c.Object] == classHolder },
	} {
		if slices.ContainsFunc(candidates, fits) {
			candidates = slices.DeleteFunc(candidates, func(c Candidate) bool { return !fits(c) })
		}
	}
	return candidates
}

// Name is how messages name a workload: by its release if it has one.
func (m *Model) Name(w *Workload) string {
	if id := m.home[w.Object]; m.Releases[id] != nil {
		return string(id)
	}
	return w.ID.String()
}

package graph

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Gap is a kind that could not be listed.
type Gap struct {
	// Kind has only its Group if discovery failed.
	Kind  ident.Kind
	Cause report.Cause
}

// Hides reports whether objects of a kind may exist unseen.
func (g Gap) Hides(kind ident.Kind) bool {
	return g.Kind == kind || g.Kind == ident.Kind{Group: kind.Group}
}

// GapFor finds the gap that hides a kind, or nil.
func (m *Model) GapFor(kind ident.Kind) *Gap {
	for i, gap := range m.Gaps {
		if gap.Hides(kind) {
			return &m.Gaps[i]
		}
	}
	return nil
}

// GapInside finds a gap that may hide some of the contents of a Namespace or a CRD, or nil.
func (m *Model) GapInside(enclosure *object.Object) *Gap {
	if enclosure.Is(object.CRD) {
		_, group, _ := strings.Cut(enclosure.ID.Name, ".")
		return m.GapFor(cmp.Or(m.byCRD[enclosure.ID.Name], ident.Kind{Group: group}))
	}
	if !enclosure.Is(object.Namespace) {
		return nil
	}
	for i, gap := range m.Gaps {
		if resource, known := m.Resources[gap.Kind]; resource.Namespaced || !known {
			return &m.Gaps[i]
		}
	}
	return nil
}

// HiddenNeed is what the objects behind a gap may need.
func (m *Model) HiddenNeed(gap Gap) *Need {
	return m.shared.get(gap.Kind, func() *Need {
		n := &Need{Kind: Controller, Workloads: m.withCopies(m.hiddenControllers(gap), gap.Kind), Evidence: "its objects cannot be listed"}
		for _, w := range n.Workloads {
			n.Objects = append(n.Objects, m.Ancestors(w.Object)...)
		}
		if crd := m.Definition(gap.Kind); crd != nil && len(crd.Backends) > 0 {
			if service := m.byID[crd.Backends[0].Service]; service != nil && len(m.byRelease[m.home[service]]) > 0 { // it may answer again
				n.Objects = append(n.Objects, service)
			}
		}
		if hidesVolumes(gap) {
			n.Objects = append(n.Objects, m.byKind[object.CSIDriver]...)
		}
		return n
	})
}

func hidesVolumes(gap Gap) bool {
	return slices.ContainsFunc([]ident.Kind{object.PVC, object.PV, object.Pod}, gap.Hides)
}

func (m *Model) hiddenControllers(gap Gap) (found []*Workload) {
	if crd := m.Definition(gap.Kind); crd != nil {
		for _, backend := range crd.Backends {
			found = append(found, m.Serving(backend.Service).Workloads...)
		}
	}
	if gap.Cause.Code == report.WebhookFailed { // if the webhook has gone, so has the operator, and any other is only a client, unless it was left running
		for _, id := range m.ReleasesWithCRD(gap.Kind) {
			found = append(found, m.byRelease[id]...)
		}
		wasLeftRunning := func(w *Workload) bool { return m.WasLeftRunning(m.home[w.Object]) }
		return append(found, lists.Only(m.OperatorOfKind(gap.Kind).Workloads, wasLeftRunning)...)
	}
	found = append(found, m.OperatorOfKind(gap.Kind).Workloads...)
	for _, w := range m.all {
		if w.cleansUpAfter(gap) {
			found = append(found, w)
		}
	}
	return found
}

// withCopies adds the workloads that run the same images as some controllers, and may update a kind in any namespace.
func (m *Model) withCopies(found []*Workload, kind ident.Kind) []*Workload {
	images := sets.New[string]()
	for _, w := range found {
		images.Insert(w.images())
	}
	copies := lists.Only(m.all, func(w *Workload) bool { return len(m.updatersOf(kind).grants[w]) > 0 && images.Has(w.images()) })
	return append(found, lists.Except(copies, sets.New(found...).Has)...)
}

// cleansUpAfter reports whether a workload removes the volumes, the DNS records or the load balancers of a hidden kind.
func (w *Workload) cleansUpAfter(gap Gap) bool {
	switch {
	case hidesVolumes(gap) && w.runsAnyDriver():
		return true
	case w.DeletesDNSRecords():
		return gap.Hides(object.Service) || slices.ContainsFunc(controllers.HostKinds, gap.Hides)
	}
	return slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return c.Balances(gap.Kind) })
}

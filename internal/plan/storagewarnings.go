package plan

import (
	"maps"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

func (b *builder) keepsAsData(o *object.Object) bool {
	return b.Keeps(o) && slices.Contains([]policy.Code{policy.Data, policy.PossiblyData}, b.Decisions[o].Reason.Code)
}

// dataLeftToHooks warns that a chart's own uninstaller is not bound by the Data setting.
func (b *builder) dataLeftToHooks() []report.Note {
	kept := map[ident.Release][]string{}
	for _, o := range b.m.Objects {
		if !b.keepsAsData(o) {
			continue
		}
		for _, demand := range b.m.Traits(o).Demands {
			if likely := b.m.Servers(o, demand).Likely; len(likely) > 0 {
				home := b.m.Home(likely[0].Object)
				kept[home] = append(kept[home], o.ID.String())
				break
			}
		}
	}
	var notes []report.Note
	for _, u := range b.releases() {
		if len(kept[u.ID]) > 0 && b.hasUninstaller(u) {
			text := "its pre-delete hook may itself delete data that the teardown keeps: " + report.Some(kept[u.ID], 0) + ". To prevent that, skip its hooks"
			notes = append(notes, warning(u.ID, nil, text))
		}
	}
	return notes
}

// dataLeftToOperators warns that an operator is not bound by the Data setting either. Some delete the claims of a
// resource's pods when that resource goes, whoever owns them.
func (b *builder) dataLeftToOperators() []report.Note {
	below, inNamespace := map[*object.Object][]string{}, map[string][]string{}
	for _, claim := range slices.DeleteFunc(b.m.OfKind(object.PVC), func(o *object.Object) bool { return !b.keepsAsData(o) }) {
		inNamespace[claim.ID.Namespace] = append(inNamespace[claim.ID.Namespace], claim.ID.String())
		for _, user := range append([]*object.Object{claim}, b.m.Users(claim)...) {
			for _, owner := range b.m.Ancestors(user)[1:] {
				below[owner] = append(below[owner], claim.ID.String())
			}
		}
	}
	var notes []report.Note
	for _, o := range b.Going {
		var claims []string
		if b.m.Traits(o).Effect == controllers.DeletesClaims {
			claims = inNamespace[o.ID.Namespace]
		} else if len(below[o]) > 0 && b.mayDeleteClaims(o) {
			claims = slices.Compact(below[o])
		}
		if len(claims) > 0 {
			text := "its operator may itself delete claims that the teardown keeps: " + report.Some(claims, 0)
			notes = append(notes, warning(b.unitOf(o).ID, o, text+". To prevent that, add "+o.ID.Kind.String()+" to KeepKinds"))
		}
	}
	return notes
}

// mayDeleteClaims reports whether a resource that the table does not know has a finalizer whose controller may delete claims.
func (b *builder) mayDeleteClaims(o *object.Object) bool {
	traits := b.m.Traits(o)
	if !o.Custom() || traits.Effect != controllers.Unknown {
		return false
	}
	return slices.ContainsFunc(traits.Demands, func(demand controllers.Demand) bool {
		return slices.ContainsFunc(b.m.Servers(o, demand).Likely, func(c graph.Candidate) bool {
			return c.May("", "persistentvolumeclaims", "delete", "deletecollection")
		})
	})
}

// podsLeftWithoutDriver warns if a driver goes while a pod that stays has an inline volume of it. For a volume with
// a claim, the policy refuses.
func (b *builder) podsLeftWithoutDriver() []report.Note {
	if b.all() {
		return nil
	}
	pods := map[string][]string{}
	for _, pod := range b.m.OfKind(object.Pod) {
		for _, driver := range pod.Pod.InlineDrivers {
			if !b.Goes(pod) && pod.Pod.Outcome == "" {
				pods[driver] = append(pods[driver], pod.ID.String())
			}
		}
	}
	var notes []report.Note
	for _, driver := range slices.Sorted(maps.Keys(pods)) {
		if slices.ContainsFunc(b.m.Drivers(driver), func(c graph.Candidate) bool { return b.Goes(c.Object) }) {
			text := "The driver " + driver + " goes, and pods that stay can neither stop nor start without it: "
			notes = append(notes, warning("", nil, text+report.Some(slices.Compact(pods[driver]), 0)))
		}
	}
	return notes
}

package plan

import (
	"fmt"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/policy"
)

// unchecked reports the kinds and the records that could not be read.
func (b *builder) unchecked() []report.Note {
	var notes []report.Note
	for _, gap := range b.m.Gaps {
		notes = append(notes, Unchecked(gap))
	}
	for _, rel := range b.byName {
		if rel.stored.Err != nil {
			cause := report.CauseOf(rel.stored.Err)
			notes = append(notes, report.Note{Kind: report.Unchecked, Release: rel.ID, Object: cause.Object, Text: cause.Detail})
		}
	}
	return notes
}

// Unchecked is the note on a kind that cannot be listed.
func Unchecked(gap graph.Gap) report.Note {
	return report.Note{Kind: report.Unchecked, Text: gap.Cause.Detail}
}

// advisories are the warnings that are worth reading before a teardown begins, although they do not stop it.
func (b *builder) advisories() []report.Note {
	return slices.Concat(b.idleOverrides(), b.dnsRecordsThatStay(), b.selfHosted(), b.dataLeftToHooks(), b.hooksThatPassed())
}

// hooksThatPassed warns of a pre-delete Job or Pod that is not run again, although its release has gone on running.
// A backup that it made may be out of date by now.
func (b *builder) hooksThatPassed() (notes []report.Note) {
	for _, rel := range b.byName {
		for _, hook := range lists.Only(rel.stored.HooksPassed(), helm.Hook.Runs) {
			notes = append(notes, warning(rel.ID, nil, hook.ID.String()+" is a pre-delete hook that has already passed, and is not run again"))
		}
	}
	return notes
}

// dataLeftToHooks warns that a chart's own uninstaller is not bound by the Data setting. Only volumes can be protected from it.
func (b *builder) dataLeftToHooks() []report.Note {
	kept := map[ident.Release][]string{}
	for _, o := range b.m.Objects {
		if !o.Custom() || !b.Why(o).Is(policy.Data, policy.UnknownFinalizer) {
			continue
		}
		for _, rel := range b.controllingReleases(o) {
			kept[rel.ID] = append(kept[rel.ID], o.ID.String())
		}
	}
	var notes []report.Note
	for _, rel := range b.byName {
		if len(kept[rel.ID]) > 0 && b.hasUninstaller(rel) {
			text := "its pre-delete hook may itself delete what the teardown keeps: " + report.Some(slices.Compact(kept[rel.ID]), 0) + ". To prevent that, skip its hooks"
			notes = append(notes, warning(rel.ID, nil, text))
		}
	}
	return notes
}

// idleOverrides names the overrides, and the entries of the Quiesce setting, that match nothing.
func (b *builder) idleOverrides() []report.Note {
	var notes []report.Note
	for _, id := range b.Overrides.SkipReleases {
		if b.m.Releases[id] == nil {
			notes = append(notes, warning(id, nil, "an override skips it, but it is not installed; check the name"))
		}
	}
	for _, id := range b.Overrides.SkipHooks {
		if rel := b.releases[id]; rel == nil || len(rel.stored.HooksDue(helm.PreDelete))+len(rel.stored.HooksDue(helm.PostDelete)) == 0 {
			notes = append(notes, warning(id, nil, "an override skips its hooks, but this teardown would run none; check the name"))
		}
	}
	for _, strip := range b.Overrides.Strip {
		if slices.ContainsFunc(b.Going, func(o *object.Object) bool {
			return strip.Covers(o.ID) && slices.Contains(o.Finalizers, strip.Finalizer)
		}) {
			continue
		}
		what := "no object that this teardown deletes carries it"
		if !strip.Everywhere() {
			what = strip.Object.String() + " does not carry it, or is not deleted"
		}
		notes = append(notes, warning("", nil, fmt.Sprintf("The override that strips %s matches nothing: %s", strip.Finalizer, what)))
	}
	for _, name := range b.Settings.Quiesce {
		if id := quiescedID(name); b.m.Find(id) == nil {
			notes = append(notes, warning("", nil, id.String()+" is named in Quiesce, but is not there"))
		}
	}
	return notes
}

// dnsRecordsThatStay warns of an external-dns that will not remove its DNS records in time.
func (b *builder) dnsRecordsThatStay() []report.Note {
	var notes []report.Note
	for _, w := range b.m.Workloads() {
		endsWithCluster := b.all() && b.hostsGoing
		switch {
		case w.Role() != controllers.DNSSync, w.Is(object.Pod), !b.Goes(w.Object) && !endsWithCluster:
		case w.SyncInterval == 0:
			notes = append(notes, warning("", nil, "The policy of "+b.m.Name(w)+" never deletes DNS records, so they will stay"))
		case w.SyncInterval > maxLinger:
			text := fmt.Sprintf("%s syncs every %s but is given only %s, so DNS records may stay", b.m.Name(w), report.Span(w.SyncInterval), report.Span(maxLinger))
			notes = append(notes, warning("", nil, text))
		}
	}
	return notes
}

// selfHosted warns if the last drain would take away Karpenter itself, or the DNS that it needs.
func (b *builder) selfHosted() []report.Note {
	var notes []report.Note
	for _, w := range b.m.Workloads() {
		if role := w.Role(); role != controllers.Autoscaler && role != controllers.ClusterDNS {
			continue
		}
		pods := lists.Only(b.m.Pods(w.Object), func(pod *object.Object) bool { return pod.Pod.Node != "" })
		if len(pods) > 0 && lists.Every(pods, func(pod *object.Object) bool { return b.Goes(b.m.NodeOf(pod)) }) {
			text := w.ID.String() + " runs only on Karpenter's own nodes, so the last drain may not finish; move it to a managed node group or Fargate"
			notes = append(notes, warning("", nil, text))
		}
	}
	return notes
}

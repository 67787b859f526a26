package cloud

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// data is the cluster's volumes, snapshots and log groups.
type data struct {
	// staying goes on costing money. disposable is what Ephemeral deletes once the cluster has gone.
	staying, disposable []Resource
	notes               []report.Note
}

// findData changes nothing. What it cannot find out, it notes, and whatever depends on that stays.
func (s *Steps) findData(ctx context.Context, state *workflow.State) (d data) {
	wanted, disposes := search(state), state.Target.Settings.Ephemeral
	if disposes {
		cluster, err := s.account(state).DescribeCluster(ctx, wanted.Name)
		if disposes = cluster != nil && cluster.CreatedAt != nil && !slices.Contains(wanted.Held, workflow.EveryVolume); disposes {
			wanted.Since = *cluster.CreatedAt
		} else {
			slog.InfoContext(ctx, "cannot tell which volumes are kept", "error", err)
			d.notes = []report.Note{{Kind: report.Warning, Text: "Ephemeral deletes no volume or snapshot in AWS, since the cluster does not show which of them are kept"}}
		}
	}
	// Data is no serving or network kind, so what cannot be listed is in Unchecked.
	listing, _ := s.account(state).Find(ctx, wanted, leftover.Kinds(leftover.Data)...)
	d.notes = append(d.notes, listing.Unchecked...)
	for _, r := range listing.Resources {
		if disposes && !r.Held && !r.Untagged {
			d.disposable = append(d.disposable, r)
		} else {
			d.staying = append(d.staying, r)
		}
	}
	return d
}

// settleData reports what goes on costing money. After a success it tags the volumes and snapshots that Ephemeral deletes.
func (s *Steps) settleData(ctx context.Context, state *workflow.State, succeeded bool) {
	d := s.findData(ctx, state)
	state.Note(d.notes...)
	var marked []Resource
	for _, r := range d.disposable {
		if succeeded && s.mark(ctx, state, r) {
			marked = append(marked, r)
		} else {
			d.staying = append(d.staying, r)
		}
	}
	if len(marked) > 0 {
		text := "In AWS, to be deleted once the cluster has gone: " + report.Some(leftover.IDs(marked), 0)
		if t := state.Target; s.Sweep.Mode == "" && !slices.Contains(t.Command, "--stack") {
			text += fmt.Sprintf(". Then run `helm-teardown leftovers --cluster %s --region %s --delete --ephemeral`", t.ClusterName, t.Region)
		}
		state.Note(report.Note{Kind: report.Changed, Text: text})
		state.Findings = WithoutKept(state.Findings, marked)
	}
	if len(d.staying) > 0 {
		slog.InfoContext(ctx, "data stays", "count", len(d.staying), "ids", leftover.IDs(d.staying))
	}
	state.Note(leftover.Notes(report.Kept, d.staying, state.Target.Region, maxListed)...)
}

// mark reports whether a resource will be deleted. A log group needs no tag for that.
func (s *Steps) mark(ctx context.Context, state *workflow.State, r Resource) bool {
	if r.Disposable {
		return true
	}
	err := s.account(state).MarkDisposable(ctx, r, state.Target.ClusterName)
	if err != nil {
		state.Note(report.Note{Kind: report.Warning, Text: awsx.CouldNot("tag a "+string(r.Kind)+" for deletion", err).Detail})
	}
	return err == nil
}

// WithoutKept drops the notes that call these volumes and snapshots kept. They are, in the cluster, but Ephemeral deletes them in AWS.
func WithoutKept(notes []report.Note, disposable []Resource) []report.Note {
	return slices.DeleteFunc(slices.Clone(notes), func(n report.Note) bool {
		return n.Kind == report.Kept && slices.ContainsFunc(disposable, func(r Resource) bool { return strings.Contains(n.Text, r.ID) })
	})
}

package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// Preview says what happens after the clusters have been emptied.
func (d *Deletion) Preview(ctx context.Context) (string, error) {
	text := fmt.Sprintf("Stack %s in %s is %s.\n", d.Stack.Name, d.Region(), d.Stack.Status)
	if !d.Done() {
		text += "CloudFormation will delete all of it that is not retained.\n"
	}
	swept, data := "load balancers, instances, interfaces and security groups", "So are its DNS records in the stack's zones. Its data stays."
	if d.KeepRunning {
		swept = "unused interfaces and security groups"
	}
	if d.ephemeral {
		data = "So are its volumes, snapshots, log groups and DNS records."
	}
	for _, cluster := range d.Stack.Clusters {
		switch r := d.remainsOf(cluster); {
		case d.Stack.HasTeardown():
		case r == nil:
			text += fmt.Sprintf("Cluster %s does not go with the stack, so it is neither emptied nor swept.\n", cluster.Name)
		case r.exists:
			if d.hadTeardown(r) {
				text += fmt.Sprintf("The stack's own teardown has run, so cluster %s is not emptied again.\n", cluster.Name)
			}
			text += fmt.Sprintf("Once cluster %s has gone, its %s are removed. %s\n", cluster.Name, swept, data)
		default:
			result, err := d.look(ctx, r)
			if err != nil {
				return "", err
			}
			result.chosen = leftover.IDs(lists.Only(result.Resources, d.sweeps))
			text += "\n" + result.text("Will be deleted")
		}
	}
	return text, nil
}

// Conclude prints the stack's status, what was kept and what is left. It fails unless the stack has been deleted.
func (d *Deletion) Conclude(ctx context.Context, out io.Writer, verbose bool) error {
	followed := d.Stack.HasTeardown()
	if now, err := d.Client.FindAny(ctx, d.Stack.ID, ""); err == nil { // its teardowns may have gone
		d.Stack = now
	}
	text := d.Client.Status(ctx, d.Stack).Text(verbose)
	if followed && len(d.Stack.Teardowns) == 0 { // they were Ephemeral, and their reports have gone too
		for _, r := range d.reports {
			text += "\n" + ReportText(*r, verbose)
		}
		for _, cluster := range d.Stack.Clusters {
			if err := d.add(ctx, cluster); err != nil {
				return errors.Join(terminal.Print(out, text), err)
			}
		}
	}
	for _, r := range d.remains {
		if r.exists {
			continue
		}
		left, err := d.whatIsLeft(ctx, r)
		if err != nil {
			return errors.Join(terminal.Print(out, text), err)
		}
		text += "\n" + left
	}
	text += d.survivors(ctx)
	if err := terminal.Print(out, text); err != nil || d.Done() {
		return err
	}
	return cliexit.ErrReported
}

// whatIsLeft also names the cluster's DNS records in the zones that stay. It gives their commands, since no later
// `leftovers` will know the names of the load balancers that they point at.
func (d *Deletion) whatIsLeft(ctx context.Context, r *remains) (string, error) {
	result, err := d.look(ctx, r)
	if err != nil {
		return "", err
	}
	search := result.subject.Search
	search.EveryZone = true
	names, _ := leftover.NewAccount(d.config).Find(ctx, search, leftover.DNSRecord) // what cannot be listed is in Unchecked
	listed := leftover.IDs(result.Resources)
	dangling := lists.Only(names.Resources, func(record leftover.Resource) bool { return !slices.Contains(listed, record.ID) })
	result.Deleted, result.more = r.deleted, slices.Concat(names.Unchecked, leftover.Notes(report.Warning, dangling, d.Region(), len(dangling)))
	return result.text("Could not be deleted"), nil
}

// survivors names the clusters that have outlived the stack, because they were retained or its delete was forced.
func (d *Deletion) survivors(ctx context.Context) (text string) {
	for _, cluster := range d.Stack.Clusters {
		if !d.Done() || cluster.Deleted {
			continue
		}
		if live, _ := leftover.NewAccount(d.config).DescribeCluster(ctx, cluster.Name); live != nil {
			text += fmt.Sprintf("\nCluster %s was not deleted with the stack. It still runs, and costs money.\n", cluster.Name)
		}
	}
	return text
}

// ReportText is a report for a terminal.
func ReportText(r report.Report, verbose bool) string {
	if verbose {
		return r.Verbose()
	}
	return r.Text()
}

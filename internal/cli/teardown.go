package cli

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/decide/plan"
	"github.com/helmteardown/helm-teardown/internal/decide/policy"
	"github.com/helmteardown/helm-teardown/internal/model/chartlist"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

// common is what plan and run share.
type common struct {
	selection
	bypassFlags
	connectionFlags
	output  string
	formats []string
}

func (c *common) register(cmd *cobra.Command, flags []settingFlag, formats ...string) {
	c.selection.register(cmd, flags)
	c.bypassFlags.register(cmd)
	c.connectionFlags.register(cmd)
	c.formats = formats
	cmd.Flags().StringVarP(&c.output, "output", "o", formats[0], "`format`: "+strings.Join(formats, ", "))
	complete(cmd, "output", formats...)
}

// teardown is a checked request, ready to be planned.
type teardown struct {
	connection
	target   workflow.Target
	declared []chartlist.Entry
}

// prepare checks all input. Its errors are bad usage.
func (c *common) prepare(cmd *cobra.Command, args []string) (*teardown, error) {
	if c.output = strings.ToLower(c.output); !slices.Contains(c.formats, c.output) {
		return nil, cliexit.Usage(fmt.Errorf("--output: %.40q is not one of %s", c.output, strings.Join(c.formats, ", ")))
	}
	chosen, declared, err := c.selection.resolve(cmd, args)
	if err != nil {
		return nil, cliexit.Usage(err)
	}
	if chosen.Leftovers != "" && (!c.all || c.cluster == "") {
		return nil, cliexit.Usage(errors.New("--leftovers goes with --all and --cluster"))
	}
	overrides, err := c.overrides()
	if err != nil {
		return nil, cliexit.Usage(err)
	}
	to, err := c.connectionFlags.resolve(cmd.Context())
	if err != nil {
		return nil, cliexit.Usage(err)
	}
	target := workflow.Target{
		Run: "cli-" + strings.ToLower(rand.Text()), ClusterName: to.name, Region: to.region,
		Settings: chosen.WithDefaults(), Overrides: overrides,
	}
	return &teardown{connection: to, target: target, declared: declared}, nil
}

// begin starts the clock.
func (t *teardown) begin() *workflow.State {
	t.target.Started = time.Now()
	s := workflow.NewState(t.target)
	s.Note(t.target.Overrides.Notes()...)
	return s
}

// preview plans once. Unlike the workflow it does not wait for a cluster that cannot be reached.
func (t *teardown) preview(ctx context.Context, e *engine.Engine) (view.Plan, error) {
	s := t.begin()
	p, err := e.Preview(ctx, s.Target, t.declared)
	shown := view.Plan{Plan: p, Findings: p.Notes, Cluster: t.name, Where: t.where, Settings: s.Target.Settings}
	switch {
	case ctx.Err() != nil:
		return view.Plan{}, errors.New("interrupted; nothing was changed")
	case errors.Is(err, engine.ErrClusterGone): // here that is more likely a wrong name than a finished job
		return view.Plan{}, fmt.Errorf("there is no EKS cluster %s in %s", t.name, t.region)
	case err != nil:
		shown.Refusals = []report.Cause{kube.CauseOf(err)}
		return shown, nil
	}
	shown.Notes = slices.Concat(s.Notes, p.Obstacles, p.Notes) // what the overrides orphan, before anyone confirms
	shown.Refusals = append(shown.Refusals, t.unknownExclusions(p)...)
	if t.aws != nil {
		return t.checkAWS(ctx, s, shown)
	}
	return shown, nil
}

// unknownExclusions refuses what a stack, which cannot be corrected by then, only warns of: a slip would remove
// the release that was meant to stay.
func (t *teardown) unknownExclusions(p plan.Plan) (causes []report.Cause) {
	for _, id := range t.target.Settings.Exclude {
		listed := slices.ContainsFunc(t.declared, func(e chartlist.Entry) bool { return e.ID() == id })
		if !listed && slices.Contains(p.Notes, policy.UnknownExclusion(id)) {
			causes = append(causes, report.Cause{
				Code: report.BadInput, Detail: fmt.Sprintf("%s is excluded, but not installed", id), Next: "correct or drop that --exclude",
			})
		}
	}
	return causes
}

// checkAWS adds the read-only checks in AWS to a plan.
func (t *teardown) checkAWS(ctx context.Context, s *workflow.State, shown view.Plan) (_ view.Plan, err error) {
	s.Cloud, s.Notes = shown.Cloud, nil
	if err := t.aws.CheckProtection(ctx, s); err != nil {
		return shown, err
	}
	shown.Refusals, shown.Notes = append(shown.Refusals, s.Causes...), append(shown.Notes, s.Notes...)
	if s.Target.Settings.Scope == settings.ScopeAll {
		if shown.AWS, err = t.aws.Tagged(ctx, s); err != nil {
			shown.Notes = append(shown.Notes, report.Note{Kind: report.Unchecked, Text: "What is tagged for the cluster in AWS: " + report.Clip(err.Error(), report.MaxText)})
		}
	}
	return shown, nil
}

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

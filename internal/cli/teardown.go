package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/progress"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// common is what plan and run share.
type common struct {
	selection
	bypassFlags
	connectionFlags
	output  string
	verbose bool
	// why names the object about which a plan is asked.
	why     string
	formats []string
}

func (c *common) register(cmd *cobra.Command, flags []settingFlag, formats ...string) {
	c.selection.register(cmd, flags)
	c.bypassFlags.register(cmd)
	c.connectionFlags.register(cmd)
	c.formats = formats
	cmd.Flags().StringVarP(&c.output, "output", "o", formats[0], "`format`: "+strings.Join(formats, ", "))
	complete(cmd, "output", formats...)
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "name every object and give every reason")
}

func (c *common) checkOutput() error {
	if c.output = strings.ToLower(c.output); !slices.Contains(c.formats, c.output) {
		return fmt.Errorf("--output: %.40q is not one of %s", c.output, strings.Join(c.formats, ", "))
	}
	return nil
}

// commandLine is the command as it was given, with every flag in its long form.
func commandLine(cmd *cobra.Command, args []string) []string {
	words := slices.Concat(strings.Fields(cmd.CommandPath()), args)
	cmd.Flags().Visit(func(f *pflag.Flag) {
		switch list, repeatable := f.Value.(pflag.SliceValue); {
		case repeatable:
			for _, value := range list.GetSlice() {
				words = append(words, "--"+f.Name, value)
			}
		case f.NoOptDefVal == "":
			words = append(words, "--"+f.Name, f.Value.String())
		case f.Value.String() == f.NoOptDefVal:
			words = append(words, "--"+f.Name)
		}
	})
	return words
}

// teardown is a checked request, ready to be planned.
type teardown struct {
	connection
	target   workflow.Target
	declared []chartlist.Entry
	// manifests are the stack's own, if the teardown is for a stack.
	manifests []ident.Manifest

	engine  *engine.Engine
	display *progress.Display
}

// prepare checks all input. Its errors are bad usage.
func (c *common) prepare(cmd *cobra.Command, args []string) (*teardown, error) {
	if err := c.checkOutput(); err != nil {
		return nil, cliexit.Usage(err)
	}
	chosen, declared, err := c.selection.resolve(cmd, args)
	if err != nil {
		return nil, cliexit.Usage(err)
	}
	switch {
	case c.all && c.cluster != "":
		chosen.Leftovers = cmp.Or(chosen.Leftovers, settings.LeftoversDelete)
	case chosen.Leftovers != "":
		return nil, cliexit.Usage(errors.New("--leftovers goes with --all and --cluster"))
	case chosen.Ephemeral:
		return nil, cliexit.Usage(errors.New("--ephemeral goes with --all and --cluster"))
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
		Run: "cli-" + strings.ToLower(rand.Text()), Command: commandLine(cmd, args), ClusterName: to.name, Region: to.region,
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
	p, err := e.Preview(ctx, s.Target)
	shown := view.Plan{Plan: p, Cluster: t.name, Where: t.where, Settings: s.Target.Settings, Overrides: s.Notes}
	switch {
	case ctx.Err() != nil:
		return view.Plan{}, errors.New("interrupted; nothing was changed")
	case errors.Is(err, engine.ErrClusterGone): // here that is more likely a wrong name than a finished job
		return view.Plan{}, fmt.Errorf("there is no EKS cluster %s in %s", t.name, t.region)
	case err != nil:
		shown.Refusals = []report.Cause{kube.CauseOf(err)}
		return shown, nil
	}
	shown.Refusals = append(shown.Refusals, t.unknownExclusions(p)...)
	if t.aws == nil {
		return shown, nil
	}
	s.Cloud = p.Cloud
	found, err := t.aws.Preview(ctx, s)
	return withAWS(shown, s.Target, found), err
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

package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/confirm"
	"github.com/helmteardown/helm-teardown/internal/cli/progress"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func runCommand() *cobra.Command {
	var flags common
	var yes bool
	cmd := &cobra.Command{
		Use:   "run (--all | -f CHARTS | NAMESPACE/RELEASE...)",
		Short: "Remove the releases in order, and see them gone",
		Long: `Show the plan and the cluster's name, ask, and then remove the releases, each
before whatever it needs in order to go. It exits 0 only if all were seen to be
gone. Ctrl-C stops it cleanly, and running it again resumes.`,
		Example: `  helm-teardown run shop/store
  helm-teardown run -f charts.yaml --release-timeout 15m
  helm-teardown run --all --cluster shop --region eu-west-1 --yes -o json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := flags.prepare(cmd, args)
			if err != nil {
				return err
			}
			if !yes && !confirm.IsTerminal(cmd.InOrStdin()) {
				return errNobodyToAsk
			}
			r, err := t.run(cmd, yes, flags.verbose)
			if err != nil {
				return err
			}
			switch {
			case flags.output == "json":
				err = terminal.PrintJSON(cmd.OutOrStdout(), r)
			case flags.verbose:
				err = terminal.Print(cmd.OutOrStdout(), r.Verbose())
			default:
				err = terminal.Print(cmd.OutOrStdout(), r.Text())
			}
			if !r.Succeeded {
				return cmp.Or(err, cliexit.ErrReported)
			}
			return err
		},
	}
	flags.register(cmd, runFlags, "text", "json")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func (t *teardown) run(cmd *cobra.Command, yes, verbose bool) (report.Report, error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	p, err := t.start(ctx, stderr)
	defer t.engine.Close()
	if err != nil {
		return report.Report{}, err
	}
	if len(p.Refusals) == 0 {
		if err := terminal.Print(stderr, p.Text(verbose)+"\n"); err != nil {
			return report.Report{}, err
		}
		if !yes && !confirm.Ask(ctx, cmd.InOrStdin(), stderr, "Go ahead on cluster "+report.Plain(p.Cluster)+"?") {
			return report.Report{}, errNotConfirmed
		}
	}
	return t.carryOut(ctx, p), nil
}

var (
	errNotConfirmed = errors.New("not confirmed; nothing was changed")
	errNobodyToAsk  = cliexit.Usage(errors.New("there is no terminal to ask on: look at `helm-teardown plan` first, then pass --yes"))
)

// start makes the teardown's engine, which the caller closes, and plans with it.
func (t *teardown) start(ctx context.Context, stderr io.Writer) (view.Plan, error) {
	t.display = progress.New(stderr)
	t.engine = engine.New(engine.Options{Connect: t.connect, ChartList: t.declared, Manifests: t.manifests, Observe: t.display.Observe})
	return t.preview(ctx, t.engine)
}

// carryOut runs a plan that start has made, or reports why that is refused.
func (t *teardown) carryOut(ctx context.Context, p view.Plan) report.Report {
	e, display := t.engine, t.display
	if len(p.Refusals) == 0 {
		display.Start(p.Plan)
		defer display.Stop()
	}
	s := t.begin()
	e.Adopt(s, p.Plan) // the very plan that was shown, with the refusals that only the CLI makes
	var inAWS engine.CloudSteps
	if t.aws != nil {
		inAWS = engine.CloudSteps{
			workflow.CheckProtection: t.aws.CheckProtection,
			workflow.CheckLeftovers: func(ctx context.Context, s *workflow.State) error {
				defer func() { display.Leftovers(s.Cloud.Sweep) }()
				return t.aws.CheckLeftovers(ctx, s)
			},
		}
	}
	return e.Run(ctx, s, inAWS)
}

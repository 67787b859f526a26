package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/confirm"
	"github.com/helmteardown/helm-teardown/internal/cli/progress"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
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
				return cliexit.Usage(errors.New("there is no terminal to ask on: look at `helm-teardown plan` first, then pass --yes"))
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
	display := progress.New(stderr)
	e := engine.New(engine.Options{Connect: t.connect, Observe: display.Observe})
	defer e.Close()
	p, err := t.preview(ctx, e)
	if err != nil {
		return report.Report{}, err
	}
	if len(p.Refusals) == 0 {
		if err := terminal.Print(stderr, p.Text(verbose)+"\n"); err != nil {
			return report.Report{}, err
		}
		if !yes && !confirm.Ask(ctx, cmd.InOrStdin(), stderr, "Go ahead on cluster "+report.Plain(p.Cluster)+"?") {
			return report.Report{}, errors.New("not confirmed; nothing was changed")
		}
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
	return e.Run(ctx, s, t.declared, inAWS), nil
}

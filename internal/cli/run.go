package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/progress"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

func runCommand() *cobra.Command {
	var flags common
	var yes bool
	cmd := &cobra.Command{
		Use:   "run " + selectionUsage,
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
			if !yes && !isTerminal(cmd.InOrStdin()) {
				return cliexit.Usage(errors.New("there is no terminal to ask on: look at `helm-teardown plan` first, then pass --yes"))
			}
			r, err := t.run(cmd, yes)
			if err != nil {
				return err
			}
			if flags.output == "json" {
				err = writeJSON(cmd.OutOrStdout(), r)
			} else {
				_, err = fmt.Fprint(cmd.OutOrStdout(), r.Text())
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

func (t *teardown) run(cmd *cobra.Command, yes bool) (report.Report, error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	display := progress.New(stderr)
	e := engine.New(engine.Options{Connect: t.connect, Observe: display.Observe})
	defer e.Close()
	p, err := t.preview(ctx, e)
	if err != nil {
		return report.Report{}, err
	}
	if len(p.Refusals) == 0 {
		fmt.Fprintln(stderr, p.Text())
		if !yes && !confirm(ctx, cmd.InOrStdin(), stderr, p) {
			return report.Report{}, errors.New("not confirmed; nothing was changed")
		}
		display.Start(p.Plan)
		defer display.Stop()
	}
	s := t.begin()
	adopted := p.Plan // the very plan that was shown, with the refusals that only the CLI makes
	adopted.Notes = p.Findings
	e.Adopt(s, adopted)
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

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func confirm(ctx context.Context, in io.Reader, out io.Writer, p view.Plan) bool {
	fmt.Fprintf(out, "Go ahead on cluster %s? Only 'yes' will do: ", report.Plain(p.Cluster))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // no answer is a no
		answer <- line
	}()
	defer fmt.Fprintln(out)
	select {
	case <-ctx.Done():
		return false
	case line := <-answer:
		return strings.EqualFold(strings.TrimSpace(line), "yes")
	}
}

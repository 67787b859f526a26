package stackcmd

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
)

// watchEvery keeps well under ListExecutions' quota, which the teardown itself draws on.
const watchEvery = 2 * time.Second

func statusCommand() *cobra.Command {
	var (
		t              target
		watch, verbose bool
		output         string
	)
	cmd := &cobra.Command{
		Use:   "status --stack NAME",
		Short: "Show how a stack's teardown stands, or how it ended",
		Long: `Show a stack's settings, log groups, fence and overrides, and its latest
teardown: what each release waits for while it runs, and the full report
afterwards. For a deleted stack this reads the report that it left behind.
Nothing is changed.

The exit code is 1 if that teardown failed, if the stack is stuck on another
resource, or if something could not be read.`,
		Example: `  # Why is the stack DELETE_FAILED?
  helm-teardown status --stack shop

  # Follow a running cdk destroy
  helm-teardown status --stack shop --watch

  # The first cause's code, for a script
  helm-teardown status --stack shop -o json |
    jq -r '.teardowns[0].report.causes[0].code'`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output = strings.ToLower(output); output != "text" && output != "json" {
				return cliexit.Usage(fmt.Errorf("--output: %.40q is not text or json", output))
			}
			ctx := cmd.Context()
			client, found, err := t.findAny(ctx)
			if err != nil {
				return err
			}
			var status stack.Status
			if watch {
				status, err = client.Watch(ctx, found, watchEvery, newWatcher(cmd.ErrOrStderr()).observe)
			} else {
				status, err = client.Status(ctx, found), ctx.Err()
			}
			if err != nil {
				return err
			}
			return printStatus(cmd.OutOrStdout(), status, output, verbose)
		},
	}
	t.register(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow a delete that is under way until its teardown ends")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "name every object in the report's notes")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "`format`: text or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func printStatus(w io.Writer, status stack.Status, output string, verbose bool) (err error) {
	if output == "json" {
		err = terminal.PrintJSON(w, status)
	} else {
		err = terminal.Print(w, status.Text(verbose))
	}
	if err == nil && status.Failed() {
		return cliexit.ErrReported
	}
	return err
}

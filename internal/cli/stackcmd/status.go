package stackcmd

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

// watchEvery keeps well under ListExecutions' quota, which the teardown itself draws on.
const watchEvery = 2 * time.Second

func statusCommand() *cobra.Command {
	var (
		t      target
		watch  bool
		output string
	)
	cmd := &cobra.Command{
		Use:   "status --stack NAME",
		Short: "Show how a stack's teardown stands, or how it ended",
		Long: `Show a stack's fence, its overrides and its latest teardown: the current step and each
release while it runs, and the full report afterwards. For a deleted stack this reads
the report that it left behind. Nothing is changed.

The exit code is 1 if that teardown failed or something could not be read.`,
		Example: `  # Why is the stack DELETE_FAILED?
  helm-teardown status --stack shop

  # Follow a running cdk destroy
  helm-teardown status --stack shop --watch

  # The first cause's code, for a script
  helm-teardown status --stack shop -o json | jq -r '.teardowns[0].report.causes[0].code'`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output = strings.ToLower(output); output != "text" && output != "json" {
				return cliexit.Usage(fmt.Errorf("--output: %.40q is not text or json", output))
			}
			ctx := cmd.Context()
			client, found, err := t.find(ctx)
			if err != nil {
				return err
			}
			var status stack.Status
			if watch {
				status, err = client.Watch(ctx, found, watchEvery, progress(cmd.ErrOrStderr(), time.Now))
			} else {
				status, err = client.Status(ctx, found), ctx.Err()
			}
			if err != nil {
				return err
			}
			return printStatus(cmd.OutOrStdout(), status, output)
		},
	}
	t.register(cmd)
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow a delete that is under way until its teardown ends")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "`format`: text or json")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func printStatus(w io.Writer, status stack.Status, output string) (err error) {
	if output == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(status)
	} else {
		_, err = io.WriteString(w, status.Text())
	}
	if err == nil && status.Failed() {
		return cliexit.ErrReported
	}
	return err
}

// progress prints a line for each thing that has changed since the last look.
func progress(w io.Writer, now func() time.Time) func(stack.Status) {
	said := map[string]string{}
	say := func(subject, text string) {
		if text != "" && said[subject] != text {
			said[subject] = text
			fmt.Fprintf(w, "%s %s: %s\n", now().Format(time.TimeOnly), report.Plain(subject), report.Plain(text))
		}
	}
	return func(status stack.Status) {
		say("stack "+status.Stack, status.StackStatus)
		for _, t := range status.Teardowns {
			if !t.Execution.Running() {
				continue
			}
			var cluster string
			if len(status.Teardowns) > 1 {
				cluster = t.Cluster + " "
			}
			say(cluster+"step", t.Execution.Step)
			for _, release := range t.Execution.Releases {
				// A cause's words count the time that has passed, so only its code is news.
				text := stack.Release{Phase: release.Phase, WaitingFor: release.WaitingFor}.String()
				if release.Cause != nil {
					text += fmt.Sprintf(" (%s)", strings.TrimSpace(string(release.Cause.Code)+" "+release.Cause.Object))
				}
				say(cluster+string(release.Release), text)
			}
		}
	}
}

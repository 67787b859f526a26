// Package cli is the operator's command line. It decodes flags, wires the engine and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/stackcmd"
)

// Main runs one command and gives its exit code.
func Main(ctx context.Context, version string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(version)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)

	// Whatever fails before a command's own code runs is bad usage.
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return cliexit.Done
	}
	if !errors.Is(err, cliexit.ErrReported) {
		prefix := "helm-teardown: "
		for line := range strings.Lines(strings.TrimSpace(err.Error())) {
			fmt.Fprintln(stderr, prefix+strings.TrimRight(report.Plain(line), " "))
			prefix = ""
		}
	}
	if !started {
		fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
		return cliexit.BadUsage
	}
	return cliexit.Code(err)
}

func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		markStart(child, started)
	}
}

func newRoot(version string) *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	root := &cobra.Command{
		Use:   "helm-teardown",
		Short: "Remove Helm releases in order, and see them gone",
		Long: `Remove Helm releases in order, and see them gone.

plan and run work on any cluster. destroy deletes any CloudFormation stack that
holds an EKS cluster, and plan --stack previews that. status, override and fence
look after a stack's own teardown. leftovers finds what a cluster left in AWS.

Exit codes: 0 done, 1 blocked or failed, 2 bad usage or input.`,
		Example: `  helm-teardown plan --all
  helm-teardown run -f charts.yaml
  helm-teardown status --stack shop --watch`,
		Version:       cmp.Or(version, "(devel)"),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: refuseEmptyTargets,
	}
	root.SetUsageFunc(printUsage)
	root.AddCommand(planCommand(), runCommand(), destroyCommand())
	root.AddCommand(stackcmd.Commands()...)
	return root
}

// refuseUnknownTopics makes a slip after cobra's own commands bad usage. They would print help and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // only a runnable command's arguments are checked
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				_, _, err := root.Find(topic)
				return err
			}
		}
	}
}

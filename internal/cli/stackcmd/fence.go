package stackcmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

func fenceCommand() *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:   "fence show|lift --stack NAME",
		Short: "Show or lift the fence that stops installs",
		Long: `A delete raises the fence, an SSM parameter that tells the stack's install
workflow to stop. It stays up after a failed delete, and after the stack is
gone. Creating the stack again lifts it.`,
		Example: `  helm-teardown fence show --stack shop
  helm-teardown fence lift --stack shop`,
		Args: noArguments,
		RunE: t.showFence,
	}
	t.register(cmd)
	cmd.AddCommand(&cobra.Command{
		Use:               "show --stack NAME",
		Short:             "Say whether the fence is up, since when and for which teardown",
		Example:           "  helm-teardown fence show --stack shop",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              t.showFence,
	}, &cobra.Command{
		Use:   "lift --stack NAME",
		Short: "Take the fence down, so that installs run again",
		Long: `Take the fence down, so that installs run again. The next delete raises it anew.
This is refused while the stack is being deleted, or a teardown that shares the
fence is running.`,
		Example: `  # Reinstall a controller that a failed delete needs
  helm-teardown fence lift --stack shop`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              t.liftFence,
	})
	return cmd
}

func (t *target) showFence(cmd *cobra.Command, _ []string) error {
	client, found, err := t.find(cmd.Context())
	if err != nil {
		return err
	}
	fences, err := client.Fences(cmd.Context(), found)
	for _, f := range fences {
		fmt.Fprintf(cmd.OutOrStdout(), "The fence %s.\n", f)
	}
	return err
}

func (t *target) liftFence(cmd *cobra.Command, _ []string) error {
	client, found, err := t.find(cmd.Context())
	if err != nil {
		return err
	}
	fences, err := client.LiftFences(cmd.Context(), found)
	for _, f := range fences {
		format := "The fence %s in %s was already down.\n"
		if f.Up {
			format = "Lifted the fence %s in %s.\n"
		}
		fmt.Fprintf(cmd.OutOrStdout(), format, report.Plain(f.Parameter), report.Plain(f.Region))
	}
	return err
}

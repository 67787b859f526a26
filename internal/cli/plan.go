package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/act/engine"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
)

func planCommand() *cobra.Command {
	var flags common
	cmd := &cobra.Command{
		Use:   "plan " + selectionUsage,
		Short: "Show what would go, in what order and why; changes nothing",
		Long: `Show the order with the reason for each edge, the strays and claims that would
go, what is kept, and what would be refused. It only reads, and needs nothing
deployed. It exits 1 if the teardown would be refused.`,
		Example: `  helm-teardown plan --all
  helm-teardown plan -f charts.yaml --strays delete
  helm-teardown plan shop/store kube-system/aws-load-balancer-controller
  helm-teardown plan --all --cluster shop --region eu-west-1 -o mermaid`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := flags.prepare(cmd, args)
			if err != nil {
				return err
			}
			e := engine.New(engine.Options{Connect: t.connect})
			defer e.Close()
			p, err := t.preview(cmd.Context(), e)
			if err != nil {
				return err
			}
			switch flags.output {
			case "json":
				err = writeJSON(cmd.OutOrStdout(), p.JSON())
			case "mermaid":
				_, err = fmt.Fprint(cmd.OutOrStdout(), p.Mermaid())
				fmt.Fprint(cmd.ErrOrStderr(), p.RefusalsText())
			default:
				_, err = fmt.Fprint(cmd.OutOrStdout(), p.Text())
			}
			if len(p.Refusals) > 0 {
				return cmp.Or(err, cliexit.ErrReported)
			}
			return err
		},
	}
	flags.register(cmd, planFlags, "text", "json", "mermaid")
	return cmd
}

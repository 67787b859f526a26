package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/engine"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// stackPlanVersion is the format of the JSON that `plan --stack` prints around its plans.
const stackPlanVersion = 1

func planCommand() *cobra.Command {
	var flags common
	var stackName string
	cmd := &cobra.Command{
		Use:                   "plan (--stack NAME | --all | -f CHARTS | NAMESPACE/RELEASE...)",
		DisableFlagsInUseLine: true,

		Short: "Show what would go, in what order and why; changes nothing",
		Long: `Show the data and the strays that would go, the order, what is kept, and what
is in the way. It only reads. It exits 1 if the teardown would be refused.

With --stack it shows what deleting that stack would do. It asks the stack's
own worker, so it needs no access to the cluster. It then also exits 1 if
something is known to be in the way. For a stack without a teardown, it shows
what destroy would do with the same flags.`,
		Example: `  helm-teardown plan --stack shop
  helm-teardown plan --all
  helm-teardown plan --all --why Deployment/shop/web
  helm-teardown plan -f charts.yaml --strays delete
  helm-teardown plan shop/store kube-system/aws-load-balancer-controller
  helm-teardown plan --all --cluster shop --region eu-west-1 -o mermaid`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if stackName != "" {
				return flags.showStackPlan(cmd, args, stackName)
			}
			return flags.showPlan(cmd, args)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&stackName, "stack", "", "plan the delete of the stack with this `name` or id")
	cmd.Flags().StringVar(&flags.why, "why", "", "say only why this `KIND/[NAMESPACE/]NAME`, or this release, goes, stays or waits")
	flags.register(cmd, planFlags, "text", "json", "mermaid")
	return cmd
}

func (c *common) showPlan(cmd *cobra.Command, args []string) error {
	t, err := c.prepare(cmd, args)
	if err != nil {
		return err
	}
	e := engine.New(engine.Options{Connect: t.connect, ChartList: t.declared, Manifests: t.manifests})
	defer e.Close()
	p, err := t.preview(cmd.Context(), e)
	if err != nil {
		return err
	}
	if c.why != "" && p.Observed() {
		p.Why = p.ReasonsFor(c.why)
	}
	if err = c.print(cmd, p.JSON(), "", p); len(p.Refusals) > 0 {
		return cmp.Or(err, cliexit.ErrReported)
	}
	return err
}

func (c *common) showStackPlan(cmd *cobra.Command, args []string, name string) error {
	found, plans, err := planStack(cmd, args, name, c)
	if err != nil {
		return err
	}
	document := struct {
		Version   int    `json:"version"`
		Stack     string `json:"stack"`
		WouldWork bool   `json:"wouldWork"`
		Teardowns []any  `json:"teardowns"`
	}{stackPlanVersion, found.Name, lists.Every(plans, func(p view.Plan) bool { return p.WouldWork() }), nil}
	for _, p := range plans {
		document.Teardowns = append(document.Teardowns, p.JSON())
	}
	if document.WouldWork {
		return c.print(cmd, document, fmt.Sprintf("\nNothing is known to be in the way of deleting stack %s.\n", found.Name), plans...)
	}
	err = c.print(cmd, document, fmt.Sprintf("\nAs things stand, deleting stack %s would fail.\n", found.Name), plans...)
	return cmp.Or(err, cliexit.ErrReported)
}

// print writes the document as JSON, or else the plans. The verdict ends their text.
func (c *common) print(cmd *cobra.Command, document any, verdict string, plans ...view.Plan) error {
	answered := func(p view.Plan) bool { return len(p.Why)+len(p.Refusals) > 0 }
	if c.why != "" && !slices.ContainsFunc(plans, answered) {
		return cliexit.Usage(fmt.Errorf("--why: nothing is called %.200q; write KIND/NAMESPACE/NAME, KIND/NAME or NAMESPACE/RELEASE", c.why))
	}
	var texts []string
	switch c.output {
	case "json":
		return terminal.PrintJSON(cmd.OutOrStdout(), document)
	case "mermaid":
		for _, p := range plans {
			texts = append(texts, p.TroubleText())
		}
		_, err := fmt.Fprint(cmd.OutOrStdout(), view.Mermaid(c.verbose, plans...))
		return cmp.Or(err, terminal.Print(cmd.ErrOrStderr(), strings.Join(texts, "")))
	}
	for _, p := range plans {
		texts = append(texts, p.Text(c.verbose))
	}
	return terminal.Print(cmd.OutOrStdout(), strings.Join(texts, "\n")+verdict)
}

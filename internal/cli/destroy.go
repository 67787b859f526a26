package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/confirm"
	"github.com/helmteardown/helm-teardown/internal/cli/stackcmd"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
)

// destroyFlags is the input of destroy.
type destroyFlags struct {
	common
	stack string
	yes   bool
}

func destroyCommand() *cobra.Command {
	f := destroyFlags{common: common{output: "text", formats: []string{"text"}}}
	cmd := &cobra.Command{
		Use:   "destroy --stack NAME",
		Short: "Delete a stack that holds an EKS cluster, even a stuck one",
		Long: `Show the plan and ask. Then empty the stack's cluster with your own credentials,
delete the stack, and remove what the cluster has left in AWS. If that unblocks
a delete that failed, repeat the delete. Running it again resumes.

If the stack has a teardown of its own, delete the stack and follow that.`,
		Example: `  helm-teardown destroy --stack shop
  helm-teardown destroy --stack eksctl-shop-cluster --ephemeral --yes
  helm-teardown destroy --stack shop --role-arn arn:aws:iam::123456789012:role/a`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := f.destroy(cmd)
			if cmd.Context().Err() != nil {
				return errors.New("interrupted. CloudFormation goes on with a delete that has begun. Run this again to resume")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.stack, "stack", "", "`name` or id of the stack (required)")
	flags.StringVar(&f.region, "region", "", "the stack's `region` (default: from its id, $AWS_REGION or the profile)")
	flags.StringVar(&f.profile, "profile", "", "AWS `profile` (default: $AWS_PROFILE)")
	flags.StringVar(&f.role, "role-arn", "", "sign in to the cluster as this `role`")
	f.registerSettings(cmd, runFlags)
	flags.Lookup("strays").Usage = "`delete|block` objects in no release that need a controller being removed (default delete)"
	flags.Lookup("leftovers").Usage = "`fail|report|delete` the load balancers and instances that are left in AWS (default delete)"
	f.bypassFlags.register(cmd)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "name every object and give every reason")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	return cmd
}

func (f *destroyFlags) destroy(cmd *cobra.Command) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	f.all = true
	chosen, _, err := f.selection.resolve(cmd, nil)
	if err != nil {
		return cliexit.Usage(err)
	}
	if !f.yes && !confirm.IsTerminal(cmd.InOrStdin()) {
		return errNobodyToAsk
	}
	d, err := f.newDeletion(ctx, f.stack)
	if err != nil {
		return err
	}
	d.KeepRunning = cmp.Or(chosen.Leftovers, settings.LeftoversDelete) != settings.LeftoversDelete
	if finished, err := d.Finished(ctx); err != nil {
		return err
	} else if finished {
		return d.Conclude(ctx, stdout, f.verbose)
	}
	if err := d.Client.CheckDeletable(ctx, d.Stack); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	teardowns, plans, err := f.startAll(cmd, d)
	for _, t := range teardowns {
		defer t.engine.Close()
	}
	if err == nil && d.Stack.HasTeardown() {
		plans, err = previewOwn(cmd, d)
	}
	if err == nil {
		err = f.confirm(cmd, d, plans)
	}
	if err != nil {
		return err
	}
	for i, t := range teardowns {
		r := t.carryOut(ctx, plans[i])
		if err := terminal.Print(stdout, stackcmd.ReportText(r, f.verbose)+"\n"); err != nil || !r.Succeeded {
			return errors.Join(err, cliexit.ErrReported)
		}
		d.Emptied(d.ToEmpty()[i], plans[i].Cloud.Volumes, plans[i].Cloud.Snapshots)
	}
	return d.Run(ctx, stdout, stderr, f.verbose)
}

func (c *common) newDeletion(ctx context.Context, name string) (*stackcmd.Deletion, error) {
	d, err := stackcmd.NewDeletion(ctx, name, c.region, c.profile)
	if err == nil && c.ephemeral {
		err = d.MakeEphemeral(ctx)
	}
	return d, err
}

// startAll plans for each cluster that has to be emptied with the caller's credentials. The caller closes their engines.
func (c *common) startAll(cmd *cobra.Command, d *stackcmd.Deletion) (teardowns []*teardown, plans []view.Plan, _ error) {
	for _, cluster := range d.ToEmpty() {
		one := *c
		one.all, one.cluster, one.region = true, cluster.Name, d.Region()
		t, err := one.prepare(cmd, nil)
		if err != nil {
			return teardowns, nil, err
		}
		if t.manifests, err = d.Client.Manifests(cmd.Context(), d.Stack.ID, deployed.ManifestSearch{Cluster: cluster.Name, Nested: true}); err != nil {
			return teardowns, nil, err
		}
		recorded, err := d.Recorded(cmd.Context(), cluster)
		if err != nil {
			return teardowns, nil, err
		}
		t.target.OwnsCluster, t.aws.Stack = true, recorded.Stack
		p, err := t.start(cmd.Context(), cmd.ErrOrStderr())
		if teardowns = append(teardowns, t); err != nil {
			return teardowns, nil, err
		}
		adviseOnAccess(cmd.Context(), d, cluster, p.Refusals)
		plans = append(plans, p)
	}
	return teardowns, plans, nil
}

// adviseOnAccess says how to get into a cluster that does not let the caller in, and how to do without.
func adviseOnAccess(ctx context.Context, d *stackcmd.Deletion, cluster stack.Cluster, refusals []report.Cause) {
	for i, cause := range refusals {
		switch cause.Code {
		case report.AccessDenied:
			cause.Next = "pass --role-arn with a role that the cluster admits"
			if roles := d.Client.AdminRoles(ctx, d.Stack, cluster); len(roles) > 0 {
				cause.Next += ", such as the stack's " + strings.Join(roles, " or ")
			}
		case report.ClusterUnreachable:
			cause.Next = "run this where the cluster's endpoint can be reached"
		default:
			continue
		}
		refusals[i].Next = fmt.Sprintf("%s. As a last resort, which orphans what the cluster's operators have made, run "+
			"`aws cloudformation delete-stack --stack-name %s --region %s` and then `helm-teardown destroy` at once", cause.Next, d.Stack.Name, d.Region())
	}
}

// planDestroy is what `plan --stack` shows for a stack without a teardown.
func (c *common) planDestroy(cmd *cobra.Command, name string) ([]view.Plan, error) {
	d, err := c.newDeletion(cmd.Context(), name)
	if err != nil {
		return nil, err
	}
	if err := d.Client.CheckDeletable(cmd.Context(), d.Stack); err != nil {
		return nil, err
	}
	teardowns, plans, err := c.startAll(cmd, d)
	for _, t := range teardowns {
		t.engine.Close()
	}
	if err != nil {
		return nil, err
	}
	for i, p := range plans {
		if c.why != "" && p.Observed() {
			plans[i].Why = p.ReasonsFor(c.why)
		}
	}
	rest, err := d.Preview(cmd.Context())
	if err != nil {
		return nil, err
	}
	return plans, terminal.Print(cmd.ErrOrStderr(), fmt.Sprintf("Stack %s has no teardown, so this is the plan of `helm-teardown destroy`.\n%s\n", d.Stack.Name, rest))
}

// previewOwn asks the stack's own teardowns. One that cannot preview, or is already at work, is no reason not to delete the stack.
func previewOwn(cmd *cobra.Command, d *stackcmd.Deletion) ([]view.Plan, error) {
	if err := onlyStackFlags(cmd, nil, "yes", "ephemeral"); err != nil {
		return nil, cliexit.Usage(err)
	}
	if d.Stack.Going() {
		return nil, nil
	}
	plans, err := previewAll(cmd.Context(), d.Client, d.Stack, "", cmd.ErrOrStderr())
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: there is no plan to show for", report.Plain(err.Error()))
	}
	return plans, nil
}

// confirm shows all that will happen, and fails if that is refused or not wanted.
func (f *destroyFlags) confirm(cmd *cobra.Command, d *stackcmd.Deletion, plans []view.Plan) error {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	var text string
	for _, p := range plans {
		text += p.Text(f.verbose) + "\n"
	}
	if slices.ContainsFunc(plans, func(p view.Plan) bool { return len(p.Refusals) > 0 }) {
		return errors.Join(terminal.Print(cmd.OutOrStdout(), text+"Nothing was changed.\n"), cliexit.ErrReported)
	}
	rest, err := d.Preview(ctx)
	if err != nil {
		return err
	}
	if err := terminal.Print(stderr, text+rest+"\n"); err != nil {
		return err
	}
	if !f.yes && !confirm.Ask(ctx, cmd.InOrStdin(), stderr, "Destroy stack "+d.Stack.Name+"?") {
		return errNotConfirmed
	}
	return nil
}

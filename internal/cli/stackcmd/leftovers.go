package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/confirm"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const defaultLeftoversTimeout = 20 * time.Minute

var everyKind = leftover.Kinds(leftover.Serving, leftover.Network, leftover.Launch, leftover.Names, leftover.Data, leftover.Attached)

// leftoversFlags is the command's input.
type leftoversFlags struct {
	target
	remove, yes, exitCode, ephemeral bool
	data, output, role               string
	timeout                          time.Duration
}

func leftoversCommand() *cobra.Command {
	var f leftoversFlags
	cmd := &cobra.Command{
		Use:   "leftovers (--stack NAME | --cluster NAME)",
		Short: "List what a cluster has left in AWS, or remove it",
		Long: `List what an EKS cluster has left in AWS: what blocks its VPC and roles, and
what still costs money. This works after the cluster or the stack has gone.
With --stack it also uses what the teardown recorded, and so finds interfaces
and volumes that have no tag of the cluster, and DNS records that point at its
deleted load balancers.

With --delete it shows the list, asks, and removes what is not in use. Volumes,
snapshots and log groups go only with --ephemeral, or with --data delete, which
also takes those that were kept on purpose. It refuses to delete for a cluster
that still runs Helm releases.

The exit code is 1 if something could not be listed, or could not be deleted.`,
		Example: `  # Why is the VPC DELETE_FAILED?
  helm-teardown leftovers --stack shop

  # Remove it all, the data too
  helm-teardown leftovers --stack shop --delete --data delete

  # A cluster that had no teardown
  helm-teardown leftovers --cluster shop --region eu-west-1 -o json`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              f.run,
	}
	f.register(cmd)
	cmd.PersistentFlags().Lookup("stack").Usage = "`name` or id of the stack, which may have gone"
	cmd.PersistentFlags().Lookup("cluster").Usage = "EKS cluster's `name`, instead of --stack or within it"
	cmd.PersistentFlags().Lookup("region").Usage = "AWS `region` (default: the stack id's, or your own)"
	flags := cmd.Flags()
	flags.StringVar(&f.role, "role-arn", "", "look into a cluster that still exists as this `role`")
	flags.BoolVar(&f.remove, "delete", false, "show the leftovers, ask, and remove them")
	flags.StringVar(&f.data, "data", string(settings.DataKeep), "with --delete, the `policy` for volumes, snapshots and log groups: keep or delete")
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "with --delete, also remove log groups, what an ephemeral teardown has tagged for deletion, and a deleted stack's fence and reports")
	flags.BoolVar(&f.exitCode, "exit-code", false, "also exit 1 if anything is left, or the cluster itself")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.DurationVar(&f.timeout, "timeout", defaultLeftoversTimeout, "how long --delete waits for AWS")
	flags.StringVarP(&f.output, "output", "o", "text", "`format`: text or json")
	for name, values := range map[string][]string{"output": {"text", "json"}, "data": {string(settings.DataKeep), string(settings.DataDelete)}} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

// check calls nothing.
func (f *leftoversFlags) check(cmd *cobra.Command) error {
	f.output, f.data = strings.ToLower(f.output), strings.ToLower(f.data)
	switch {
	case f.stack == "" && f.cluster == "":
		return errors.New("give --stack or --cluster")
	case f.output != "text" && f.output != "json":
		return fmt.Errorf("--output: %.40q is not text or json", f.output)
	case f.data != string(settings.DataKeep) && f.data != string(settings.DataDelete):
		return fmt.Errorf("--data: %.40q is not keep or delete", f.data)
	case f.data == string(settings.DataDelete) && !f.remove:
		return errors.New("--data delete goes with --delete")
	case f.ephemeral && !f.remove:
		return errors.New("--ephemeral goes with --delete")
	case f.timeout <= 0:
		return fmt.Errorf("--timeout: %s leaves no time", f.timeout)
	case f.remove && !f.yes && !confirm.IsTerminal(cmd.InOrStdin()):
		return errors.New("there is no terminal to ask on: look at the list without --delete first, then pass --yes")
	}
	if err := awsname.CheckClusterName(f.cluster); err != nil && f.cluster != "" {
		return fmt.Errorf("--cluster: %w", err)
	}
	if err := awsname.CheckRole(f.role); err != nil && f.role != "" {
		return fmt.Errorf("--role-arn: %w", err)
	}
	return nil
}

func (f *leftoversFlags) run(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	if err := f.check(cmd); err != nil {
		return cliexit.Usage(err)
	}
	config, err := f.configure(ctx)
	if err != nil {
		return cliexit.Usage(err)
	}
	config = awsx.Patient(config)
	subject, err := f.identify(ctx, config)
	if err != nil {
		return err
	}
	if f.remove {
		if err := subject.refusal(); err != nil {
			return err
		}
	}
	listing, err := leftover.NewAccount(config).Find(ctx, subject.Search, everyKind...)
	if err != nil {
		return errors.New(awsx.CouldNot("look for leftovers in AWS", err).Detail)
	}
	result := leftoversResult{subject: subject, Outcome: leftover.Outcome{Listing: listing}}
	if f.remove {
		result.chosen = leftover.IDs(lists.Only(listing.Resources, f.mayDelete))
	}
	if len(result.chosen) > 0 {
		if result, err = f.confirmAndDelete(cmd, config, result); err != nil {
			return err
		}
	}
	if err := result.print(cmd.OutOrStdout(), f.output); err != nil {
		return err
	}
	if result.failed() || f.exitCode && (len(result.Resources) > 0 || !subject.Gone) {
		return cliexit.ErrReported
	}
	if f.ephemeral {
		return result.eraseRecords(ctx, config, cmd.ErrOrStderr())
	}
	return nil
}

// eraseRecords removes a deleted stack's fences and reports, unless only those could find something that is left.
func (r leftoversResult) eraseRecords(ctx context.Context, config aws.Config, progress io.Writer) error {
	if !r.subject.Gone || slices.ContainsFunc(r.Resources, func(left leftover.Resource) bool { return left.Untagged }) {
		return nil
	}
	for _, group := range r.subject.spentReports {
		if err := archive.Erase(ctx, config, group); err != nil {
			return err
		}
		fmt.Fprintf(progress, "Removed the teardown's fence, and its reports in %s\n", report.Plain(group))
	}
	return nil
}

// mayDelete also chooses what AWS is already removing, so that the command ends only once that has gone.
func (f *leftoversFlags) mayDelete(r leftover.Resource) bool {
	switch class := r.Kind.Class(); {
	case r.Held, r.Foreign, class == leftover.Attached:
		return false
	case class == leftover.Data:
		return f.data == string(settings.DataDelete) || f.ephemeral && r.Disposable
	}
	return true
}

// confirmAndDelete deletes only what it has shown.
func (f *leftoversFlags) confirmAndDelete(cmd *cobra.Command, config aws.Config, shown leftoversResult) (_ leftoversResult, err error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	fmt.Fprintln(stderr, shown.text("Will be deleted"))
	if !f.yes {
		if slices.ContainsFunc(shown.Resources, func(r leftover.Resource) bool { return shown.isChosen(r) && r.Kind.Class() == leftover.Data }) {
			fmt.Fprintln(stderr, "The data in these volumes, snapshots and log groups will be lost.")
		}
		question := fmt.Sprintf("Delete %s of cluster %s?", report.Count(len(shown.chosen), "resource"), shown.subject.Name)
		if !confirm.Ask(ctx, cmd.InOrStdin(), stderr, question) {
			return shown, errors.New("not confirmed; nothing was changed")
		}
		// The answer may have taken a while.
		if shown.subject, err = f.identify(ctx, config); err != nil {
			return shown, err
		}
		if err := shown.subject.refusal(); err != nil {
			return shown, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	progress := &deleteProgress{out: stderr}
	outcome, err := leftover.Cleanup{
		Account: leftover.NewAccount(config), Search: shown.subject.Search, Kinds: everyKind,
		May:   func(r leftover.Resource) bool { return slices.Contains(shown.chosen, r.ID) },
		Tried: progress.tried, Pause: progress.pause,
	}.Run(ctx)
	fmt.Fprintln(stderr)
	if err != nil {
		return shown, fmt.Errorf("%s. Run this again to see what is left", awsx.CouldNot("look for leftovers in AWS", err).Detail)
	}
	shown.Outcome = outcome
	return shown, nil
}

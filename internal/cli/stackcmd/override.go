package stackcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
)

func overrideCommand() *cobra.Command {
	var t target
	list := func(cmd *cobra.Command, _ []string) error { return t.editOverrides(cmd, nil) }
	cmd := &cobra.Command{
		Use:   "override set|list|clear --stack NAME",
		Short: "Get a stuck stack past one obstacle",
		Long: `A DELETE_FAILED stack cannot be updated, so overrides are the way to change its
teardown. They take effect when the stack is next deleted, appear in the report,
and never apply to a later stack of the same name.

An override bypasses cleanup, and may orphan resources in AWS. Repair the cause
if you can.`,
		Example: `  helm-teardown override set --stack shop --skip-hooks storage/longhorn
  helm-teardown override list --stack shop
  helm-teardown override clear --stack shop --all`,
		Args: noArguments,
		RunE: list,
	}
	t.register(cmd)
	cmd.AddCommand(setCommand(&t), clearCommand(&t), &cobra.Command{
		Use:               "list --stack NAME",
		Short:             "List the overrides, and what each may orphan",
		Example:           "  helm-teardown override list --stack shop",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              list,
	})
	return cmd
}

func setCommand(t *target) *cobra.Command {
	var named overrideFlags
	cmd := &cobra.Command{
		Use:   "set --stack NAME",
		Short: "Add overrides",
		Long: `Add overrides to those that the stack has. Each flag may be repeated.

A finalizer is stripped only once its object is being deleted. Name the
finalizer alone to strip it from every object that the teardown deletes, or
OBJECT=FINALIZER for one object.

The settings are Scope, Exclude, Strays, Data, DeleteKinds, KeepKinds,
Leftovers, Quiesce, Timeout, ReleaseTimeout, Drain and InFlightSeconds. Exclude,
DeleteKinds and KeepKinds add to the stack's own lists. Every other setting
replaces the stack's.`,
		Example: `  # Leave a release installed, and let it hold nothing back
  helm-teardown override set --stack shop --skip-release shop/legacy

  # Give up on a finalizer whose controller cannot be repaired
  helm-teardown override set --stack shop \
    --strip-finalizer ingress.k8s.aws/resources

  # The same, on one object only
  helm-teardown override set --stack shop \
    --strip-finalizer Service/shop/web=service.k8s.aws/resources

  # Change settings
  helm-teardown override set --stack shop \
    --setting Leftovers=report --setting ReleaseTimeout=30m`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			more, err := named.parse(true)
			if err == nil && more.Empty() {
				err = errors.New("name an override: --skip-release, --skip-hooks, --strip-finalizer or --setting")
			}
			if err != nil {
				return cliexit.Usage(err)
			}
			return t.editOverrides(cmd, func(current override.Set, err error) (override.Set, error) { return current.With(more), err })
		},
	}
	named.register(cmd, "NAME=VALUE")
	return cmd
}

func clearCommand(t *target) *cobra.Command {
	var (
		named overrideFlags
		all   bool
	)
	cmd := &cobra.Command{
		Use:   "clear --stack NAME",
		Short: "Remove some overrides, or all",
		Example: `  helm-teardown override clear --stack shop --skip-release shop/legacy
  helm-teardown override clear --stack shop --setting Leftovers
  helm-teardown override clear --stack shop --all`,
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			gone, err := named.parse(false)
			if err == nil && all != gone.Empty() {
				err = errors.New("either name the overrides to clear, or give --all")
			}
			if err != nil {
				return cliexit.Usage(err)
			}
			return t.editOverrides(cmd, func(current override.Set, err error) (override.Set, error) {
				switch {
				case all: // the way out when what is stored cannot be read
					return override.Set{}, nil
				case err == nil && !gone.Without(current).Empty():
					err = cliexit.Usage(errors.New("not all of those overrides are set, so none was cleared: see `helm-teardown override list`"))
				}
				return current.Without(gone), err
			})
		},
	}
	named.register(cmd, "NAME")
	cmd.Flags().BoolVar(&all, "all", false, "clear every override")
	return cmd
}

// editOverrides prints the stack's overrides, after storing what edit, if not nil, makes of reading them.
func (t *target) editOverrides(cmd *cobra.Command, edit func(override.Set, error) (override.Set, error)) error {
	ctx := cmd.Context()
	client, found, err := t.find(ctx)
	if err != nil {
		return err
	}
	teardown, store, err := client.Overrides(found)
	if err != nil {
		return classify(err)
	}
	set, err := store.Read(ctx)
	if errors.Is(err, override.ErrInvalid) {
		err = fmt.Errorf("%w\nRemove them with `helm-teardown override clear --stack %s --all`", err, found.Name)
	}
	if edit != nil {
		if set, err = edit(set, err); err == nil {
			err = classify(store.Write(ctx, set))
		}
	}
	if err != nil {
		return err
	}
	err = terminal.Print(cmd.OutOrStdout(), overridesText(found, teardown, set))
	// The overrides are stored by now, so a failure to look changes nothing.
	if running, _ := client.Running(ctx, teardown); running != "" && edit != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "Teardown %s is running, and keeps the overrides that it began with.\n", report.Plain(running))
	}
	return err
}

func overridesText(s stack.Stack, t stack.Teardown, set override.Set) string {
	if set.Empty() {
		return fmt.Sprintf("Stack %s has no overrides for cluster %s.\n", s.Name, t.Cluster)
	}
	text := fmt.Sprintf("The next delete of stack %s applies these overrides to cluster %s:\n", s.Name, t.Cluster)
	for _, note := range set.Notes() {
		text += fmt.Sprintf("  %s.\n", note)
	}
	return text
}

// overrideFlags names overrides, to set or to clear.
type overrideFlags struct{ releases, hooks, strips, settings []string }

func (f *overrideFlags) register(cmd *cobra.Command, settingForm string) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.releases, "skip-release", nil, "a `NAMESPACE/RELEASE` that stays installed and holds nothing back")
	flags.StringSliceVar(&f.hooks, "skip-hooks", nil, "a `NAMESPACE/RELEASE` that goes without its delete hooks")
	flags.StringArrayVar(&f.strips, "strip-finalizer", nil, "`[OBJECT=]FINALIZER`, from all that is deleted or from one Kind[.group]/[namespace/]name")
	flags.StringArrayVar(&f.settings, "setting", nil, "a setting, as `"+settingForm+"`")
}

// parse needs the settings' values only when they are to be set.
func (f *overrideFlags) parse(withValues bool) (override.Set, error) {
	var set override.Set
	for _, text := range f.releases {
		set.SkipReleases = append(set.SkipReleases, ident.Release(text))
	}
	for _, text := range f.hooks {
		set.SkipHooks = append(set.SkipHooks, ident.Release(text))
	}
	for _, text := range f.strips {
		strip, err := override.ParseStrip(text)
		if err != nil {
			return set, fmt.Errorf("--strip-finalizer: %w", err)
		}
		set.Strip = append(set.Strip, strip)
	}
	if err := set.Validate(); err != nil {
		return set, err
	}
	for _, text := range f.settings {
		name, value, ok := strings.Cut(text, "=")
		one := override.Set{Settings: map[string]string{strings.TrimSpace(name): value}}
		if withValues && !ok {
			return set, fmt.Errorf("--setting: %.80q is not NAME=VALUE", text)
		}
		if err := one.Validate(); withValues && err != nil {
			return set, fmt.Errorf("--setting: %w", err)
		}
		set = set.With(one)
	}
	return set, nil
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// selection is the flags that say what goes.
type selection struct {
	all, ephemeral bool
	files          []string
	// given holds the flags that stand for a setting, by flag name.
	given map[string]*[]string
}

// settingFlag is a flag whose text goes to settings.Set.
type settingFlag struct {
	flag, setting, usage string
	choices              []string
	list                 bool
}

var (
	planFlags = []settingFlag{
		{flag: "exclude", setting: "Exclude", list: true, usage: "leave this `NAMESPACE/RELEASE` installed (repeatable)"},
		{flag: "strays", setting: "Strays", choices: []string{"delete", "block"},
			usage: "`delete|block` objects in no release that need a controller being removed (default: delete with --all, else block)"},
		{flag: "data", setting: "Data", choices: []string{"keep", "delete"},
			usage: "`keep|delete` claims and outside infrastructure that no manifest holds (default keep)"},
		{flag: "delete-kind", setting: "DeleteKinds", list: true, usage: "delete objects of this `KIND.GROUP` that would be kept as data (repeatable)"},
		{flag: "keep-kind", setting: "KeepKinds", list: true, usage: "keep objects of this `KIND.GROUP` (repeatable)"},
	}
	runFlags = append(slices.Clone(planFlags),
		settingFlag{flag: "leftovers", setting: "Leftovers", choices: []string{"fail", "report", "delete"},
			usage: "`fail|report|delete` on what is left in AWS, with --all and --cluster (default delete)"},
		settingFlag{flag: "quiesce", setting: "Quiesce", list: true, usage: "scale this `NAMESPACE/DEPLOYMENT` to zero first (repeatable)"},
		settingFlag{flag: "timeout", setting: "Timeout", usage: "`duration` of the whole teardown (default 55m)"},
		settingFlag{flag: "release-timeout", setting: "ReleaseTimeout", usage: "`duration` of each release, from its first step (default 10m)"},
	)
)

func (s *selection) register(cmd *cobra.Command, flags []settingFlag) {
	cmd.Flags().BoolVar(&s.all, "all", false, "every release in the cluster, which is taken to be going")
	cmd.Flags().StringArrayVarP(&s.files, "file", "f", nil, "the releases in this chart list `file`, or - for standard input; with --all it only adds order and timeouts")
	s.registerSettings(cmd, flags)
}

func (s *selection) registerSettings(cmd *cobra.Command, flags []settingFlag) {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().SortFlags = false
	s.given = map[string]*[]string{}
	for _, f := range flags {
		s.given[f.flag] = cmd.Flags().StringArray(f.flag, nil, f.usage)
		complete(cmd, f.flag, f.choices...)
	}
	cmd.Flags().BoolVar(&s.ephemeral, "ephemeral", false, "keep nothing of this EKS cluster: its data, volumes, snapshots, log groups and DNS records go too")
}

func complete(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// resolve checks the selection, and prints the chart list's warnings.
func (s *selection) resolve(cmd *cobra.Command, args []string) (settings.Settings, []chartlist.Entry, error) {
	var chosen settings.Settings
	for _, f := range runFlags {
		values := s.given[f.flag]
		if values == nil || len(*values) == 0 {
			continue
		}
		if slices.ContainsFunc(*values, func(v string) bool { return strings.Trim(v, ", \t") == "" }) { // as from an unset variable
			return chosen, nil, fmt.Errorf("--%s: the value is empty", f.flag)
		}
		value := (*values)[len(*values)-1]
		if f.list {
			value = strings.Join(*values, ",")
		}
		if err := chosen.Set(f.setting, value); err != nil {
			return chosen, nil, fmt.Errorf("--%s: %w", f.flag, errors.Unwrap(err))
		}
	}
	if s.all {
		chosen.Scope = settings.ScopeAll
	}
	chosen.Ephemeral = s.ephemeral
	if err := chosen.CheckEphemeral(); err != nil {
		return chosen, nil, fmt.Errorf("--ephemeral: %w", err)
	}
	entries, err := s.declared(cmd, args)
	return chosen, entries, err
}

func (s *selection) declared(cmd *cobra.Command, args []string) ([]chartlist.Entry, error) {
	byFlag := s.all || len(s.files) > 0
	switch {
	case byFlag == (len(args) > 0):
		return nil, errors.New("choose the releases in exactly one way: --all, -f CHARTS, or NAMESPACE/RELEASE arguments. Only --all and -f go together. To preview a stack's own teardown, use plan --stack NAME")
	case len(s.files) > 1:
		return nil, errors.New("-f takes one chart list: merge them, so that their order is known")
	case len(s.files) == 0:
		return named(args)
	}
	entries, warnings, err := readChartList(s.files[0], cmd.InOrStdin())
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", report.Plain(warning))
	}
	return entries, err
}

func readChartList(path string, stdin io.Reader) (entries []chartlist.Entry, warnings []string, err error) {
	switch path {
	case "":
		return nil, nil, errors.New("--file: the value is empty")
	case "-":
		return chartlist.Read("standard input", stdin)
	}
	return chartlist.ReadFile(path)
}

// named makes a graph without edges, since arguments declare no order.
func named(args []string) ([]chartlist.Entry, error) {
	var entries []chartlist.Entry
	for _, arg := range lists.Union(args) {
		id, err := ident.ParseRelease(arg)
		if err != nil {
			return nil, err
		}
		entries = append(entries, chartlist.Entry{Name: id.Name(), Namespace: id.Namespace(), Needs: []string{}})
	}
	return entries, nil
}

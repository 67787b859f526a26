package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// begin turns an execution's input into its state. It returns an error only where a retry may help.
func (s *Steps) begin(ctx context.Context, raw json.RawMessage, execution workflow.Execution) (*workflow.State, error) {
	target := workflow.Target{Run: execution.Name, Started: cmp.Or(execution.StartTime, s.now())}
	refuse := func(cause report.Cause) (*workflow.State, error) {
		state := workflow.NewState(target)
		state.Fail(cause)
		return state, nil
	}
	if !namedByOnEvent(execution.Name) {
		return refuse(notFromDelete)
	}
	in, err := readInput(raw)
	if err != nil {
		return refuse(badInput(err))
	}
	target.ClusterName, target.Region, target.ProjectName = in.ClusterName, in.Region, in.ProjectName
	target.StackID, target.RegistryRegion, target.EndpointGroupArn = in.StackID, in.RegistryRegion, in.EndpointGroupArn
	target.OwnsCluster, target.KeepInstalledBefore = in.OwnsCluster, in.KeepInstalledBefore

	switch err := s.checkOrigin(ctx, target); {
	case errors.Is(err, errNotFromDelete):
		return refuse(notFromDelete)
	case errors.Is(err, errFenceUnseen), awsx.Passing(err):
		return nil, err
	case err != nil:
		return refuse(awsx.CouldNot("check that a delete of the stack started this execution", err))
	}

	// Overrides may keep a release, so a teardown that cannot read them must not start.
	if target.Overrides, err = s.overrides(ctx, in); err == nil {
		target.Settings, err = target.Overrides.Apply(in.Settings)
	}
	switch {
	case errors.Is(err, override.ErrInvalid):
		cause := badInput(err)
		cause.Next = "run `helm-teardown override clear --all` for this stack"
		return refuse(cause)
	case awsx.Passing(err):
		return nil, err
	case err != nil:
		return refuse(awsx.CouldNot("read the overrides", err))
	}
	state := workflow.NewState(target)
	state.Note(target.Overrides.Notes()...)
	slog.InfoContext(ctx, "teardown began", "run", target.Run, "cluster", target.ClusterName,
		"settings", state.Target.Settings, "overrides", target.Overrides, "deadline", state.Deadline)
	return state, nil
}

func (s *Steps) overrides(ctx context.Context, in workflow.Input) (override.Set, error) {
	if in.StackID == "" {
		return override.Set{}, nil
	}
	store, err := overridestore.New(ssm.NewFromConfig(s.config), in.StackID, in.ClusterName)
	if err != nil {
		return override.Set{}, err
	}
	return store.Read(ctx)
}

// readInput repeats the provider's checks, because anyone who may start an execution can write its input.
func readInput(raw json.RawMessage) (workflow.Input, error) {
	in := workflow.Input{WaitForInFlightSeconds: settings.DefaultInFlightSeconds}
	if len(raw) > workflow.MaxInputBytes {
		return in, fmt.Errorf("the execution's input takes %d bytes, over the limit of %d", len(raw), workflow.MaxInputBytes)
	}
	if err := json.Unmarshal(raw, &in); err != nil {
		return in, fmt.Errorf("the execution's input cannot be read: %w", err)
	}
	var errs []error
	check := func(name, value string, required bool, valid func(string) error) {
		if err := valid(value); err != nil && (required || value != "") {
			errs = append(errs, fmt.Errorf("input %s: %w", name, err))
		}
	}
	check("ClusterName", in.ClusterName, true, awsname.CheckClusterName)
	check("Region", in.Region, true, awsname.CheckRegion)
	check("ProjectName", in.ProjectName, true, awsname.CheckProject)
	check("RegistryRegion", in.RegistryRegion, false, awsname.CheckRegion)
	check("StackId", in.StackID, false, func(id string) error { _, err := awsname.ParseStack(id); return err })
	check("EndpointGroupArn", in.EndpointGroupArn, false, func(arn string) error { _, err := awsname.AcceleratorOf(arn); return err })
	_, err := chartlist.Merge(in.Releases, in.EnabledCharts, in.Charts)
	in.InFlightSeconds = cmp.Or(in.InFlightSeconds, &in.WaitForInFlightSeconds)
	return in, errors.Join(append(errs, err, checkSettings(&in.Settings))...)
}

// checkSettings passes every setting that JSON took on trust through Set, which also folds its letter case.
func checkSettings(s *settings.Settings) error {
	errs := []error{s.CheckForStack()}
	for _, setting := range [][2]string{
		{"Scope", string(s.Scope)}, {"Strays", string(s.Strays)}, {"Data", string(s.Data)},
		{"Leftovers", string(s.Leftovers)}, {"Drain", string(s.Drain)}, {"OnRemoval", string(s.OnRemoval)},
		{"InFlightSeconds", strconv.Itoa(*s.InFlightSeconds)}, {"Exclude", commas(s.Exclude)}, {"Quiesce", commas(s.Quiesce)},
		{"DeleteKinds", commas(s.DeleteKinds)}, {"KeepKinds", commas(s.KeepKinds)},
	} {
		if setting[1] != "" {
			errs = append(errs, s.Set(setting[0], setting[1]))
		}
	}
	return errors.Join(errs...)
}

func commas[T ~string](items []T) (text string) {
	for _, item := range items {
		text += string(item) + ","
	}
	return text
}

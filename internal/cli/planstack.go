package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
	"github.com/helmteardown/helm-teardown/internal/cli/stackcmd"
	"github.com/helmteardown/helm-teardown/internal/cli/view"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/handler/worker"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// stackFlags are the flags that go with --stack. Any other would plan something else than the stack's delete.
var stackFlags = []string{"stack", "cluster", "region", "profile", "output", "verbose", "why"}

// destroyPlanFlags go with --stack too if the stack has no teardown, since the plan is then that of destroy.
var destroyPlanFlags = []string{"role-arn", "exclude", "strays", "data", "delete-kind", "keep-kind", "ephemeral", "skip-hooks", "strip-finalizer"}

// plannedProperties are those on which a plan depends.
var plannedProperties = append(settings.Names(), "Releases", "EnabledCharts", "Charts", "OwnsCluster", properties.ReadManifests)

// planStack previews each of a stack's teardowns through its own functions.
func planStack(cmd *cobra.Command, args []string, name string, flags *common) (stack.Stack, []view.Plan, error) {
	if err := errors.Join(flags.checkOutput(), onlyStackFlags(cmd, args, destroyPlanFlags...)); err != nil {
		return stack.Stack{}, nil, cliexit.Usage(err)
	}
	ctx := cmd.Context()
	client, found, err := stackcmd.Find(ctx, name, flags.cluster, flags.region, flags.profile)
	if err != nil {
		return found, nil, err
	}
	if found.Status == "DELETE_COMPLETE" {
		return found, nil, cliexit.Usage(fmt.Errorf("stack %s has been deleted, so there is nothing to plan: see `helm-teardown status` and `helm-teardown leftovers`", found.Name))
	}
	if !found.HasTeardown() && len(found.Clusters) > 0 {
		plans, err := flags.planDestroy(cmd, name)
		return found, plans, err
	}
	if flags.role != "" {
		return found, nil, cliexit.Usage(errors.New("the stack's own worker makes this plan, so --role-arn does not go with it"))
	}
	if err := onlyStackFlags(cmd, nil); err != nil {
		return found, nil, cliexit.Usage(err)
	}
	plans, err := previewAll(ctx, client, found, flags.why, cmd.ErrOrStderr())
	return found, plans, err
}

func previewAll(ctx context.Context, client *stack.Client, found stack.Stack, why string, progress io.Writer) ([]view.Plan, error) {
	var plans []view.Plan
	for _, t := range found.Teardowns {
		if !t.Deployed() {
			continue
		}
		p, err := previewTeardown(ctx, client, t, why, progress)
		if err != nil {
			return nil, fmt.Errorf("the teardown of cluster %s in stack %s: %w", t.Cluster, report.StackName(t.StackID), err)
		}
		plans = append(plans, p)
	}
	if len(plans) == 0 {
		return nil, cliexit.Usage(fmt.Errorf("the teardown of stack %s is gone, so there is nothing to plan: see `helm-teardown status`", found.Name))
	}
	return plans, nil
}

// onlyStackFlags also allows some others.
func onlyStackFlags(cmd *cobra.Command, args []string, others ...string) (err error) {
	const why = "--stack plans with the stack's own releases, settings and overrides"
	if len(args) > 0 {
		return errors.New(why + ", so it takes no arguments")
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains(stackFlags, f.Name) && !slices.Contains(others, f.Name) {
			err = fmt.Errorf("%s, so --%s does not go with it: see `helm-teardown override`", why, f.Name)
		}
	})
	return err
}

func previewTeardown(ctx context.Context, client *stack.Client, t stack.Teardown, why string, progress io.Writer) (view.Plan, error) {
	direct := fmt.Sprintf("`helm-teardown plan --cluster %s --region %s` with --all or -f", t.Cluster, t.Region)
	deployed, err := client.Deployment(ctx, t)
	if err != nil {
		return view.Plan{}, err
	}
	if err := deployed.Require(plannedProperties...); err != nil {
		return view.Plan{}, fmt.Errorf("%w. Write the value out, or run %s", err, direct)
	}
	shown := view.Plan{Cluster: t.Cluster, Where: fmt.Sprintf("stack %s, %s", report.StackName(t.StackID), t.Region)}
	overrides, err := client.ReadOverrides(ctx, t)
	if err != nil && !errors.Is(err, override.ErrInvalid) {
		return shown, err
	}
	request, bad := decodeDeployed(t, deployed)
	chosen, badOverride := overrides.Apply(request.Input.Settings)
	shown.Settings, shown.Overrides = chosen.WithDefaults(), overrides.Notes()
	if bad = errors.Join(err, bad, badOverride); bad != nil { // the delete would be refused over the same
		shown.Refusals = []report.Cause{{Code: report.BadInput, Detail: report.Clip(bad.Error(), report.MaxText)}}
		return shown, nil
	}
	if request, err = withManifests(ctx, client, request, deployed.LogicalID); err != nil {
		return shown, err
	}
	in := request.Input
	event := workflow.Event{Action: workflow.Preview, Input: &in, Why: why, Target: workflow.Target{
		Run: "preview", Started: time.Now(), ClusterName: in.ClusterName, Region: in.Region, ProjectName: in.ProjectName,
		StackID: in.StackID, OwnsCluster: in.OwnsCluster, Settings: shown.Settings, Overrides: overrides,
	}}

	waking := sync.OnceFunc(func() { fmt.Fprintln(progress, "Lambda is waking the function, which can take some minutes.") })
	var answer worker.Answer
	if err := client.Ask(ctx, deployed.Functions["worker"], event, &answer, waking); err != nil {
		return shown, fmt.Errorf("%w. If an older release deployed the stack, deploy it with this one. To plan without its functions, run %s", err, direct)
	}
	if shown.Plan, err = answer.Unpack(); err != nil {
		return shown, err
	}
	if len(shown.Refusals) > 0 && len(shown.Releases) == 0 { // without a view of the cluster, all in AWS would look left over
		return shown, nil
	}
	state := workflow.NewState(event.Target)
	state.Cloud = shown.Cloud
	var found cloud.Preview
	if err := client.Ask(ctx, deployed.Functions["cloud"], workflow.Event{Action: workflow.Preview, State: state}, &found, waking); err != nil {
		return shown, err
	}
	return withAWS(shown, state.Target, found), nil
}

// decodeDeployed reads the properties as a delete does.
func decodeDeployed(t stack.Teardown, deployed stack.Deployment) (properties.Request, error) {
	encoded, err := json.Marshal(deployed.Properties)
	if err != nil {
		return properties.Request{}, err
	}
	return properties.Decode(encoded, t.StackID)
}

// withManifests adds the manifests that a delete would declare.
func withManifests(ctx context.Context, client *stack.Client, request properties.Request, logicalID string) (properties.Request, error) {
	if request.ReadManifests == "" {
		return request, nil
	}
	manifests, err := client.Manifests(ctx, request.Input.StackID, provider.ManifestsOf(request, logicalID))
	if err != nil {
		return request, err
	}
	return request.WithManifests(manifests)
}

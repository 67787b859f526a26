package cloud

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// recordCall bounds the recording that follows CheckProtection, which has to fit in the function's timeout with it.
const recordCall = 15 * time.Second

// Sweep is how the stack's sweep is set up.
type Sweep struct {
	Mode settings.Sweep
	// VPC is the one that it may delete in, and VPCGoes says that the stack deletes it.
	VPC     string
	VPCGoes bool
}

// SweepFromEnvironment reads the cloud function's variables.
func SweepFromEnvironment() Sweep {
	mode, _ := settings.ParseSweep(os.Getenv(properties.EnvSweepMode)) // the sweep's own resource refuses a bad one during the deploy
	return Sweep{Mode: mode, VPC: os.Getenv(properties.EnvSweepVPC), VPCGoes: strings.EqualFold(os.Getenv(properties.EnvSweepVPCGoes), "true")}
}

// removes reports whether the sweep will delete the resource, so that the teardown need not fail over it.
func (s Sweep) removes(r Resource) bool {
	return s.Mode == settings.SweepDelete && r.Kind.Class() == leftover.Network && r.VPC == s.VPC && !r.Held
}

// followingSweep is the sweep that will follow this teardown. None follows one that a removal has set off in a stack that lives on.
func (s *Steps) followingSweep(ctx context.Context, target workflow.Target) Sweep {
	if s.Sweep.Mode != settings.SweepDelete || target.Settings.OnRemoval != settings.OnRemovalTeardown {
		return s.Sweep
	}
	going, err := provider.StackIsGoing(ctx, cloudformation.NewFromConfig(s.config), target.StackID)
	if err != nil {
		slog.WarnContext(ctx, "could not tell whether a sweep will follow", "error", err)
	}
	if !going {
		return Sweep{}
	}
	return s.Sweep
}

// checkAndRecord is CheckProtection. It then records what the sweep and the CLI will need to know of the cluster,
// since this is the last moment at which all of its nodes and load balancers exist. A teardown goes on without that record.
func (h Handler) checkAndRecord(ctx context.Context, state *workflow.State) error {
	err := h.Steps.CheckProtection(ctx, state)
	if err != nil || len(state.Causes) > 0 || !clusterGoes(state.Target) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, recordCall)
	defer cancel()
	cluster, _, err := h.Steps.account(state).Observe(ctx, state.Target.ClusterName)
	hostnames, unnamed := h.Steps.account(state).ListHostnames(ctx, state.Target.ClusterName)
	cluster.Hostnames = hostnames
	if err := errors.Join(err, unnamed, h.record(ctx, state, cluster.Merge(search(state).Cluster))); err != nil {
		state.Note(report.Note{Kind: report.Warning, Text: awsx.CouldNot("record the cluster's nodes and network", err).Detail})
	}
	return nil
}

func (h Handler) record(ctx context.Context, state *workflow.State, cluster leftover.Cluster) error {
	record := leftover.Record{Cluster: cluster, Leftovers: state.Target.Settings.Leftovers, Ephemeral: &state.Target.Settings.Ephemeral}
	return record.Store(ctx, cloudwatchlogs.NewFromConfig(h.Steps.config), h.ReportGroup)
}

// attachedToCluster warns of the node groups, Fargate profiles and capabilities that the cluster's stack did not make.
func (s *Steps) attachedToCluster(ctx context.Context, state *workflow.State) []report.Note {
	if !clusterGoes(state.Target) || state.Cloud.ClusterGone {
		return nil
	}
	unchecked := func(err error) []report.Note {
		return []report.Note{{Kind: report.Unchecked, Text: awsx.CouldNot("look for what would keep the cluster from being deleted", err).Detail}}
	}
	wanted := search(state)
	wanted.Stack = s.Stack
	if stackID := state.Target.StackID; state.Target.OwnsCluster && stackID != "" {
		resources, err := leftover.StackResources(ctx, cloudformation.NewFromConfig(s.config), stackID)
		if err != nil {
			return unchecked(err)
		}
		wanted.Stack = leftover.PhysicalIDs(stackID, resources)
	}
	listing, err := s.account(state).Find(ctx, wanted, leftover.Kinds(leftover.Attached)...)
	if err != nil {
		return unchecked(err)
	}
	return append(listing.Unchecked, leftover.Notes(report.Warning, listing.Resources, state.Target.Region, maxListed)...)
}

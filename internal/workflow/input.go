package workflow

import (
	"encoding/json"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// MaxInputBytes bounds an encoded Input, so that it and the state fit in one 256 KiB task payload.
const MaxInputBytes = 96 << 10

// ExecutionPrefix begins the name of every execution that a delete starts.
const ExecutionPrefix = "helm-delete-"

// Input starts an execution. The same Delete event always encodes to the same bytes.
type Input struct {
	ClusterName    string
	Region         string
	RegistryRegion string
	ProjectName    string
	EnabledCharts  []string
	// Charts is a JSON object of per-chart overrides. It may hold chart values: never log it.
	Charts                 json.RawMessage
	KedaOperatorRoleArn    *string
	WaitForInFlightSeconds int
	EndpointGroupArn       string `json:",omitempty"`
	StackID                string `json:"StackId"`
	// OwnsCluster says that the cluster goes with this very stack, even if that is nested in one that lives on.
	OwnsCluster bool `json:",omitempty"`
	// KeepInstalledBefore is the stack's creation time if its first deploy failed on a cluster that outlives it, and otherwise zero.
	KeepInstalledBefore time.Time `json:",omitzero"`
	// Releases is the chart list before EnabledCharts and Charts are merged in.
	Releases []chartlist.Entry
	// Manifests are those of the stack's own that CloudFormation deletes or retains after this teardown.
	Manifests []ident.Manifest `json:",omitempty"`
	settings.Settings
}

package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/helmteardown/helm-teardown/test/rig/garig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// The designs, all synthesized in one run. A test deploys a renamed copy of one.
const (
	plain     = "design-plain"
	renamed   = "design-renamed"
	nested    = "design-nested"
	raw       = "design-raw"
	zoned     = "design-zoned"
	bare      = "design-bare"
	ephemeral = "design-ephemeral"
	installs  = "design-installs"
	triggered = "design-triggered"
	hurried   = "design-hurried"
	inAWS     = "design-aws"
	reference = "design-reference"
)

const (
	inFlight       = 4 * time.Second
	registryRegion = "us-east-2"
	// Tests mostly wait, so more of them run at once than there are processors.
	concurrentTests = 4
)

func designs() ([]stackrig.Design, error) {
	chartList, err := filepath.Abs("testdata/reference-charts.yaml")
	type props = map[string]any
	return slices.Concat([]stackrig.Design{
		{Name: plain, Props: props{}},
		{Name: renamed, Props: props{}, TeardownID: "Renamed"},
		{Name: nested, Props: props{"Scope": "all"}, Layout: stackrig.Nested},
		{Name: raw, Props: props{}, Layout: stackrig.CfnCluster},
		{Name: zoned, Props: props{}, Zone: true},
		{Name: bare},
		{Name: ephemeral, Props: props{"Ephemeral": true}, Zone: true},
		{Name: installs, Props: props{"InFlight": inFlight}, Installs: true},
		{Name: triggered, Props: props{"InFlight": inFlight}, Installs: true, Trigger: true},
		{Name: hurried, Props: props{"Timeout": 25 * time.Second}},
		{Name: inAWS, Props: props{"EndpointGroupArn": garig.EndpointGroupArn, "RegistryRegion": registryRegion, "Leftovers": "delete"}},
		{Name: reference, Installs: true, Props: props{
			"ChartList": chartList, "EndpointGroupArn": garig.EndpointGroupArn, "RegistryRegion": registryRegion,
		}},
	}, manifestDesigns(), generatedDesigns()), err
}

// What the tests share. The first test that needs it starts it.
var (
	rig      *stackrig.Rig
	assembly stackrig.Assembly
	idle     struct {
		sync.Mutex
		clusters []*stackrig.Cluster
	}
)

var startRig = sync.OnceValue(func() (err error) {
	rig, err = stackrig.Start(context.Background())
	return err
})

var synthesize = sync.OnceValue(func() error {
	ctx := context.Background()
	all, err := designs()
	if err != nil {
		return err
	}
	var output bytes.Buffer
	if assembly, err = rig.Synth(ctx, &output, all...); err != nil {
		return fmt.Errorf("%w\n%s", err, &output)
	}
	return rig.Publish(ctx, assembly)
})

var buildCLI = sync.OnceValues(func() (string, error) { return stackrig.Build(context.Background(), "./cmd/helm-teardown") })

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(concurrentTests)); err != nil { // -parallel is read later, and wins
		panic(err)
	}
	m.Run()
	for _, c := range idle.clusters {
		c.Stop()
	}
	if rig != nil {
		if log := rig.Log(); log != "" && testing.Verbose() {
			fmt.Fprintln(os.Stderr, "The emulator's log:\n"+log)
		}
		rig.Stop()
	}
}

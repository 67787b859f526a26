// Command bench measures the teardown on the rig, side by side with Helm and helmfile.
// It prints Markdown tables, and exits 1 if any run fails or leaves something behind.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

var (
	repeats = flag.Int("repeats", 3, "runs behind each median")
	only    = flag.String("only", "", "comma-separated workloads: uneven, layers, beside, idle, scale, heavy, extremes (default all)")
	peers   = flag.String("peers", "helmfile,parallel", "comma-separated tools to compare with: helmfile, parallel, helm")
)

// The stacks' designs. Only the idle one has an install workflow, whose two looks take three seconds each.
const (
	plain    = "design-plain"
	installs = "design-installs"
)

type bench struct {
	rig      *stackrig.Rig
	cluster  *stackrig.Cluster
	assembly stackrig.Assembly
	cli      string
	stacks   int
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func run(ctx context.Context) (err error) {
	var b bench
	progress("Starting the rig and building the functions")
	if b.cli, err = stackrig.Build(ctx, "./cmd/helm-teardown"); err != nil {
		return err
	}
	if b.rig, err = stackrig.Start(ctx); err != nil {
		return err
	}
	defer b.rig.Stop()
	if b.assembly, err = b.rig.Synth(ctx, os.Stderr, stackrig.Design{Name: plain, Props: map[string]any{}},
		stackrig.Design{Name: installs, Props: map[string]any{}, Installs: true}); err != nil {
		return err
	}
	if err := b.rig.Publish(ctx, b.assembly); err != nil {
		return err
	}
	if b.cluster, err = b.rig.StartCluster(ctx, kuberig.Options{DefaultStreams: true, CountRequests: true}); err != nil {
		return err
	}
	defer b.cluster.Stop()

	fmt.Printf("%s/%s, %d processors, controller manager at %d QPS, medians of %d runs\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), kuberig.ControllerQPS, *repeats)
	for _, workload := range []struct {
		name    string
		measure func(context.Context) error
	}{{"uneven", b.uneven}, {"layers", b.layers}, {"beside", b.beside}, {"idle", b.idle}, {"scale", b.scale}, {"heavy", b.heavy}, {"extremes", b.extremes}} {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), workload.name) {
			continue
		}
		if err := workload.measure(ctx); err != nil {
			return fmt.Errorf("%s: %w", workload.name, err)
		}
	}
	return b.functions(ctx)
}

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
)

// List prices in us-east-1, in dollars, for arm64 functions and Standard workflows.
const (
	perTransition = 0.025 / 1000
	perInvocation = 0.20 / 1e6
	perGBSecond   = 0.0000133334
)

// functionName is a function's handler. It is empty for those of CDK's framework.
func functionName(usage awsrig.Usage) string {
	for id, handler := range map[string]string{
		"OnEvent": "onevent", "IsComplete": "iscomplete", "Drain": "drain", "Cloud": "cloud", "Worker": "worker",
	} {
		if strings.Contains(usage.Function, "Teardown"+id+"Function") {
			return handler
		}
	}
	return ""
}

func printCost(s sample) {
	invocations, gbSeconds := 0, 0.0
	for _, usage := range s.usage {
		busy := usage.Busy
		for _, startUp := range usage.StartUps {
			busy += startUp
		}
		invocations += usage.Invocations
		gbSeconds += busy.Seconds() * float64(usage.MemoryMB) / 1024
	}
	fmt.Printf("\nOne such stack: %d state transitions, %d invocations and %.0f GB-seconds, or $%.3f at list prices\n", s.transitions, invocations, gbSeconds,
		float64(s.transitions)*perTransition+float64(invocations)*perInvocation+gbSeconds*perGBSecond)
}

// functions sums up every function over all the stacks that ran.
func (b *bench) functions(ctx context.Context) error {
	arch := map[string]bundle.Arch{"amd64": bundle.X8664, "arm64": bundle.ARM64}[runtime.GOARCH]
	built, err := bundle.Lambda(ctx, arch, io.Discard)
	if err != nil || b.stacks == 0 {
		return err
	}
	fmt.Printf("\n| Function | Zip (%s), MB | Start-up, ms | Peak memory, MB | Set to, MB |\n|---|---|---|---|---|\n", arch)
	for _, name := range bundle.Functions() {
		zip, err := os.Stat(built)
		if err != nil {
			return err
		}
		var total awsrig.Usage
		for _, usage := range b.rig.Usage("bench") {
			if functionName(usage) == name {
				total.StartUps = append(total.StartUps, usage.StartUps[0])
				total.PeakRSS, total.MemoryMB = max(total.PeakRSS, usage.PeakRSS), usage.MemoryMB
			}
		}
		if len(total.StartUps) == 0 { // these stacks have no sweep
			continue
		}
		slices.Sort(total.StartUps)
		fmt.Printf("| %s | %.1f | %d | %.0f | %d |\n", name, float64(zip.Size())/1e6,
			total.StartUps[len(total.StartUps)/2]/time.Millisecond, float64(total.PeakRSS)/1e6, total.MemoryMB)
	}
	return nil
}

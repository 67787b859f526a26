package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

func median[T cmp.Ordered](samples []sample, of func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func took(s sample) float64 { return s.took.Seconds() }

func spread(samples []sample, of func(sample) float64) string {
	less := func(a, b sample) int { return cmp.Compare(of(a), of(b)) }
	return fmt.Sprintf("%.1f s (%.1f to %.1f)", median(samples, of), of(slices.MinFunc(samples, less)), of(slices.MaxFunc(samples, less)))
}

const (
	ourCLI   = "helm-teardown run"
	ourStack = "the state machine"
)

func (b *bench) tools(withStack bool) []tool {
	tools := []tool{{ourCLI, b.runCLI}}
	if withStack {
		tools = append(tools, tool{ourStack, b.runStack})
	}
	for name := range strings.SplitSeq(*peers, ",") {
		if t, known := b.peer(name); known {
			tools = append(tools, t)
		}
	}
	return tools
}

// peer finds another tool by its name, if the -peers flag has it.
func (b *bench) peer(name string) (tool, bool) {
	t, known := map[string]tool{
		"helmfile": {"helmfile destroy", b.runHelmfile}, "helm": {"serial helm uninstall", b.runHelm}, "parallel": {"parallel helm uninstall", b.runHelmAtOnce},
	}[name]
	return t, known && slices.Contains(strings.Split(*peers, ","), name)
}

// measure gives the tools turns, so that a slow minute does not fall on one alone.
func (b *bench) measure(ctx context.Context, s scene, tools ...tool) (map[string][]sample, error) {
	samples := map[string][]sample{}
	for range *repeats {
		for _, t := range tools {
			if t.name != ourStack { // which has to deploy first
				if err := b.cluster.Restore(ctx, s.objects); err != nil {
					return nil, err
				}
			}
			result, err := t.remove(ctx, s)
			if err == nil {
				err = b.checkEmpty(ctx, s)
				// Helm's wait can end before the last pods do. A peer is given time to catch up, for free.
				for tries := 100; err != nil && tries > 0 && t.name != ourCLI && t.name != ourStack; tries-- {
					progress("  %s returned early: %v", t.name, err)
					time.Sleep(time.Second)
					err = b.checkEmpty(ctx, s)
				}
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
			progress("  %d releases, %s: %.1f s", len(s.entries), t.name, took(result))
			samples[t.name] = append(samples[t.name], result)
			b.cluster.OnLoadBalancers(nil, nil)
		}
	}
	return samples, nil
}

func (b *bench) uneven(ctx context.Context) error {
	s, critical, err := b.installUneven(ctx)
	if err != nil {
		return err
	}
	// The collector takes up to half a minute to notice a new CRD, which would count against the peers.
	if err := b.cluster.Restore(ctx, s.objects); err != nil {
		return err
	}
	if err := b.cluster.RestartManager(ctx); err != nil {
		return err
	}
	tools := b.tools(true)
	samples, err := b.measure(ctx, s, tools...)
	if err != nil {
		return err
	}
	fmt.Printf("\n20 releases in an uneven graph, critical path %.0f s\n\n| Tool | Time | Times the critical path |\n|---|---|---|\n", critical.Seconds())
	for _, t := range tools {
		fmt.Printf("| %s | %s | %.2f |\n", t.name, spread(samples[t.name], took), median(samples[t.name], took)/critical.Seconds())
	}
	printCost(samples[ourStack][0])
	return nil
}

func (b *bench) layers(ctx context.Context) error {
	s, err := b.installLayers(ctx, 60, 0)
	if err != nil {
		return err
	}
	tools := b.tools(false)
	samples, err := b.measure(ctx, s, tools...)
	if err != nil {
		return err
	}
	fmt.Print("\n60 small releases in 3 layers\n\n| Tool | Time | Times ours |\n|---|---|---|\n")
	for _, t := range tools {
		fmt.Printf("| %s | %s | %.1f |\n", t.name, spread(samples[t.name], took), median(samples[t.name], took)/median(samples[ourCLI], took))
	}
	return nil
}

func (b *bench) idle(ctx context.Context) error {
	if err := b.cluster.Reset(ctx); err != nil {
		return err
	}
	samples, err := b.measure(ctx, scene{design: installs}, tool{ourStack, b.runStack})
	if err != nil {
		return err
	}
	fmt.Printf("\nAn idle, empty cluster: the stack's delete takes %s, of which the execution takes %s\n",
		spread(samples[ourStack], func(s sample) float64 { return s.deleteTook.Seconds() }), spread(samples[ourStack], took))
	return nil
}

func (b *bench) scale(ctx context.Context) error {
	var sizes [2][]sample
	for i, factor := range []int{1, 10} {
		s, err := b.installLayers(ctx, 60*factor, 2000*factor)
		if err != nil {
			return err
		}
		samples, err := b.measure(ctx, s, tool{ourStack, b.runStack})
		if err != nil {
			return err
		}
		sizes[i] = samples[ourStack]
	}
	fmt.Print("\nThrough the state machine\n\n| | 60 releases, 2,000 other objects | 600 releases, 20,000 other objects | Ratio |\n|---|---|---|---|\n")
	printGrowth(sizes[0], sizes[1])
	printCost(sizes[1][0])
	return nil
}

func printGrowth(small, large []sample) {
	for _, row := range []struct {
		name string
		of   func(sample) float64
	}{
		{"Seconds", took},
		{"API requests", func(s sample) float64 { return float64(s.requests) }},
		{"History events", func(s sample) float64 { return float64(s.events) }},
		{"Largest state, KiB", func(s sample) float64 { return float64(s.largestState) / 1024 }},
		{"Worker's peak memory, MB", func(s sample) float64 { return float64(s.workerRSS) / 1e6 }},
	} {
		printRatio(row.name, median(small, row.of), median(large, row.of))
	}
}

func printRatio(name string, small, large float64) {
	fmt.Printf("| %s | %.1f | %.1f | %.1f |\n", name, small, large, large/small)
}

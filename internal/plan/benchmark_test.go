package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/helmteardown/helm-teardown/test/graphtest"
)

// shapes write clusters of about a given number of objects.
var shapes = map[string]func(size int, line func(string, ...any)){
	"ordinary": func(size int, line func(string, ...any)) {
		line("release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}, Service ops/guard: {selects: operator}}")
		line("ValidatingWebhookConfiguration guard: {calls: Service ops/guard}")
		for r := range size / 100 {
			line("release app%d/app:", r)
			for i := range 14 {
				line("  Deployment app%d/web%d: {pods: 3}", r, i)
				line("  Secret app%d/key%d: {}", r, i)
				line("  Widget app%d/w%d: {finalizers: [example.test/cleanup], spec: {secretName: key%[2]d}}", r, i)
			}
		}
	},
	// Three releases each hold the objects of the next one's operator. Half of those are terminating.
	"cycle of big releases": func(size int, line func(string, ...any)) {
		ring(3, size/3, line)
	},
	"cycle of many releases": func(size int, line func(string, ...any)) {
		ring(size/100, 100, line)
	},
	"many cycles of two objects": func(size int, line func(string, ...any)) {
		line("release shop/app:")
		for i := range size {
			line("  Widget shop/w%d: {finalizers: [example.test/cleanup], spec: {widgetName: w%d}}", i, i^1)
		}
	},
	"cycle of all objects": func(size int, line func(string, ...any)) {
		line("release shop/app:")
		for i := range size {
			line("  Widget shop/w%d: {finalizers: [example.test/cleanup], spec: {widgetName: w%d}}", i, (i+7919)%size)
		}
	},
	"crossplane": func(size int, line func(string, ...any)) {
		line("release xp/crossplane: {Deployment xp/crossplane: {image: crossplane/crossplane}}")
		line("release xp/platform:\n  Provider.pkg.crossplane.io aws: {}")
		for i := range size / 5 {
			line("  Site s%d: {finalizers: [composite.apiextensions.crossplane.io]}", i)
			line("  ProviderConfig.aws.test shared%d: {finalizers: [in-use.crossplane.io]}", i)
		}
		for i := range size / 5 {
			const managed = "finalizers: [finalizer.managedresource.crossplane.io]"
			line("ProviderConfig.aws.test own%d: {finalizers: [in-use.crossplane.io], owners: [Site s%[1]d]}", i)
			line("Bucket.aws.test b%d: {%s, owners: [Site s%[1]d], spec: {providerConfigRef: {name: own%[1]d}}}", i, managed)
			line("Queue.aws.test q%d: {%s, owners: [Site s%[1]d], spec: {providerConfigRef: {name: shared%[1]d}}}", i, managed)
		}
	},
	"an operator for each tenant": func(size int, line func(string, ...any)) {
		for r := range size / 10 {
			line("release n%d/app:\n  Deployment n%[1]d/operator: {may: [Widget], image: example/operator}", r)
			for i := range 5 {
				line("  Widget n%d/w%d: {finalizers: [example.test/cleanup]}", r, i)
			}
		}
	},
	"apps that use seven operators": func(size int, line func(string, ...any)) {
		for k := range 7 {
			line("release ops/op%d: {crds: [Kind%[1]d], Deployment ops/op%[1]d: {may: [Kind%[1]d]}}", k)
		}
		for r := range size / 10 {
			line("release n%d/app:\n  Deployment n%[1]d/web: {pods: 1}", r)
			for k := range 7 {
				line("  Kind%d n%d/o: {finalizers: [example.test/cleanup]}", k, r)
			}
		}
	},
	"gitops": func(size int, line func(string, ...any)) {
		for i := range size {
			line("Application argo/a%d: {labels: {argocd.argoproj.io/instance: a%d}}", i, i/10)
		}
	},
}

func ring(releases, each int, line func(string, ...any)) {
	for r := range releases {
		line("release n%d/app:\n  Deployment n%[1]d/operator: {may: [Kind%d]}", r, (r+1)%releases)
		for i := range each {
			line("  Kind%d n%[1]d/o%d: {finalizers: [example.test/cleanup], terminating: %t}", r, i, i%2 == 0)
		}
	}
}

// BenchmarkNext shows how the work grows: if it is linear, the time per object is about the same at both sizes.
func BenchmarkNext(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		for _, size := range []int{2000, 20000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				var fixture strings.Builder
				shapes[name](size, func(format string, values ...any) { fmt.Fprintf(&fixture, format+"\n", values...) })
				m, request := graphtest.Build(b, fixture.String()), parseRequest(b, "all")
				b.ReportAllocs()
				for b.Loop() {
					Next(m, request)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(m.Objects)), "ns/object")
			})
		}
	}
}

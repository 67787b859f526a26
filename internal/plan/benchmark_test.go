package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/helmteardown/helm-teardown/internal/graph"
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
	"databases in the stack's namespaces": func(size int, line func(string, ...any)) {
		line("release kube-system/disks: {CSIDriver disks.test: {}, Deployment kube-system/disks: {}}")
		for r := range size / 10 {
			line("manifest Team%d: {Namespace n%[1]d: {}}\nrelease n%[1]d/db: {StatefulSet n%[1]d/db: {templates: [data], pods: 2}}", r)
			for i := range 2 {
				line("PVC n%d/data-db-%d: {}\nPV v%[1]d-%[2]d: {claim: PVC n%[1]d/data-db-%[2]d, driver: disks.test}", r, i)
				line("VolumeAttachment v%d-%d: {spec: {attacher: disks.test, source: {persistentVolumeName: v%[1]d-%[2]d}}}", r, i)
			}
		}
	},
	"kept databases": func(size int, line func(string, ...any)) {
		line("release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget]}, CSIDriver disks.test: {}}")
		for i := range size / 5 {
			line("Widget lab/w%d: {finalizers: [example.test/cleanup]}\nStatefulSet lab/w%[1]d: {templates: [data], pods: 1, owners: [Widget lab/w%[1]d]}", i)
			line("PVC lab/data-w%d-0: {}\nPV v%[1]d: {claim: PVC lab/data-w%[1]d-0, driver: disks.test}", i)
		}
	},
	"databases in one namespace": func(size int, line func(string, ...any)) {
		for i := range size / 4 {
			line("Cluster.postgresql.cnpg.io db/c%d: {}\nPVC db/c%[1]d-1: {owners: [Cluster db/c%[1]d]}", i)
			line("Pod db/c%d-1: {owners: [Cluster db/c%[1]d], mounts: [PVC db/c%[1]d-1]}", i)
			line("Database.postgresql.cnpg.io db/c%d: {finalizers: [cnpg.io/deleteDatabase], spec: {cluster: {name: c%[1]d}}}", i)
		}
	},
	"applications that mention a kind": func(size int, line func(string, ...any)) {
		line("release eso/eso: {Deployment eso/eso: {image: external-secrets/external-secrets}}")
		for i := range size / 2 {
			line("Application argo/a%d: {finalizers: [resources-finalizer.argocd.argoproj.io], spec: {ignoreDifferences: [{kind: ExternalSecret}]}}", i)
			line("ExternalSecret.external-secrets.io n%d/key: {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup]}", i)
		}
	},
	"many nodes": func(size int, line func(string, ...any)) {
		const finalized = "finalizers: [karpenter.sh/termination]"
		line("release kube-system/karpenter: {Deployment kube-system/karpenter: {image: karpenter/controller}}\nNodePool main: {}")
		for i := range size / 10 {
			line("NodeClaim c%d: {%s, owners: [NodePool main]}\nNode c%[1]d: {%[2]s, owners: [NodeClaim c%[1]d]}", i, finalized)
			line("release n%d/app: {Deployment n%[1]d/web: {pods: 4, node: c%[1]d}}", i)
		}
	},
	"one Ingress group": func(size int, line func(string, ...any)) {
		line("release edge/balancer: {Deployment edge/balancer: {image: eks/aws-load-balancer-controller}}")
		for i := range size / 5 {
			line("release n%d/app:\n  Service n%[1]d/web: {}", i)
			line("  Ingress n%d/web: {finalizers: [group.ingress.k8s.aws/shared], annotations: {alb.ingress.kubernetes.io/group.name: shared}}", i)
			line("TargetGroupBinding.elbv2.k8s.aws n%d/web: {finalizers: [elbv2.k8s.aws/resources], labels: {ingress.k8s.aws/stack: shared}}", i)
		}
	},
	"hooks and webhooks": func(size int, line func(string, ...any)) {
		for k := range 10 {
			line("release ops/guard%d:\n  Deployment ops/guard%[1]d: {}\n  Service ops/guard%[1]d: {selects: guard%[1]d}", k)
			line("  ValidatingWebhookConfiguration guard%d: {calls: Service ops/guard%[1]d}", k)
		}
		for r := range size / 10 {
			line("release n%d/app: {Deployment n%[1]d/web: {pods: 5}, Service n%[1]d/web: {}, Job n%[1]d/bye: {hook: pre-delete, absent: true}}", r)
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

// BenchmarkPlan shows how the work grows: if it is linear, the time per object is about the same at both sizes.
func BenchmarkPlan(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		for _, size := range []int{2000, 20000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				var fixture strings.Builder
				shapes[name](size, func(format string, values ...any) { fmt.Fprintf(&fixture, format+"\n", values...) })
				observed, request := graphtest.Observe(b, fixture.String()), parseRequest(b, "all")
				b.ReportAllocs()
				for b.Loop() {
					Make(graph.New(observed), request)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(observed.Objects)), "ns/object")
			})
		}
	}
}

package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

const sharedControllers = `
release ops/karpenter: {Deployment ops/karpenter: {image: karpenter/controller}}
release ops/balancer: {Deployment ops/balancer: {image: aws-load-balancer-controller, may: [Ingress, Service]}}
release ops/disks: {CSIDriver disks.test: {}, DaemonSet ops/disks: {}}
release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget, get Secret]}}
release ops/crossplane: {Deployment ops/crossplane: {image: crossplane/crossplane, may: ["*"]}, ProviderConfig.aws.test default: {finalizers: [in-use.crossplane.io]}}
NodePool main: {}
`

// oneTeam has 50 objects. "#" stands for its number.
const oneTeam = `
release team#/app:
  Namespace team#: {}
  Deployment team#/web: {pods: 10, node: node#, mounts: [Secret team#/login]}
  Deployment team#/operator: {pods: 1, mayHere: [Widget], may: [Service]}
  StatefulSet team#/db: {templates: [rows], pods: 2}
  Ingress team#/web: {finalizers: [ingress.k8s.aws/resources]}
  Service team#/web: {selects: web}
  Secret team#/login: {}
  Widget team#/main: {finalizers: [example.test/cleanup], spec: {secretName: login}}
  Application team#/app#: {finalizers: [resources-finalizer.argocd.argoproj.io]}
PVC team#/rows-db-0: {}
PVC team#/rows-db-1: {}
PV rows#-0: {claim: PVC team#/rows-db-0, driver: disks.test}
PV rows#-1: {claim: PVC team#/rows-db-1, driver: disks.test}
Widget team#/stray: {finalizers: [example.test/cleanup]}
Deployment team#/stray: {owners: [Widget team#/stray], pods: 4, node: node#}
PDB team#/stray: {selects: stray}
NodeClaim node#: {owners: [NodePool main], finalizers: [karpenter.sh/termination]}
Node node#: {owners: [NodeClaim node#], finalizers: [karpenter.sh/termination]}
Bucket.aws.test a#: &managed# {finalizers: [finalizer.managedresource.crossplane.io], spec: {providerConfigRef: {name: default}}}
Bucket b#: *managed#
Object.kubernetes.crossplane.io c#: *managed#
Object d#: *managed#
`

// BenchmarkModelAndDecide measures one look at a cluster. The time for each object should not grow with its size.
func BenchmarkModelAndDecide(b *testing.B) {
	for _, teams := range []int{100, 1000} {
		parts, declared := []string{sharedControllers}, ""
		for i := range teams {
			parts, declared = append(parts, strings.ReplaceAll(oneTeam, "#", fmt.Sprint(i))), declared+fmt.Sprintf(" team%d/app", i)
		}
		observed := graphtest.Observe(b, parts...)
		for _, c := range [][2]string{{"all", "all"}, {"all-data", "all Data=delete"}, {"declared", declared}} {
			request := parseRequest(b, c[1])
			b.Run(fmt.Sprintf("%s/%d", c[0], len(observed.Objects)), func(b *testing.B) {
				for b.Loop() {
					require.NotEmpty(b, Decide(graph.New(observed), request).Going)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(observed.Objects)), "ns/object")
			})
		}
	}
}

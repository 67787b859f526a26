package graph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

func (c cluster) describe(links []graph.Link) (texts []string) {
	for _, link := range links {
		how := [...]string{"owns", "reclaims", "manages", "encloses", "prunes"}[link.How]
		if !link.Sure {
			how = "possibly " + how
		}
		texts = append(texts, fmt.Sprint(graphtest.Name(c.Model, link.From), " ", how, " ", graphtest.Name(c.Model, link.To)))
	}
	return texts
}

func TestWhatADeleteTakesAlong(t *testing.T) {
	c := build(t, `
		Widget lab/db: {}
		PVC lab/rows: {owners: [Widget lab/db], labels: {app.kubernetes.io/instance: listing}}
		PV rows: {claim: PVC lab/rows, driver: disks.test}
		Ingress lab/door: {finalizers: [group.ingress.k8s.aws/public], labels: {app.kubernetes.io/instance: listing}}
		TargetGroupBinding.elbv2.k8s.aws lab/door: {labels: {ingress.k8s.aws/stack: public}}
		Application lab/listing: {status: {resources: [{group: networking.k8s.io, kind: Ingress, namespace: lab, name: door}]}}
		release lab/web: {Secret lab/a: {labels: {app.kubernetes.io/instance: web}}}
		HelmRelease lab/web: {}
		Application lab/web: {spec: {syncPolicy: {automated: {}}}}
	`)
	answers(c, func(o *object.Object) []string { return c.describe(c.TakenAlongBy(o)) }, map[string][]string{
		"PVC lab/rows":     {"Widget lab/db owns PVC lab/rows", "Namespace lab encloses PVC lab/rows"},
		"PV rows":          {"PVC lab/rows reclaims PV rows"},
		"Ingress lab/door": {"Namespace lab encloses Ingress lab/door", "Application lab/listing prunes Ingress lab/door"},
		"Secret lab/a":     {"Namespace lab encloses Secret lab/a", "HelmRelease lab/web prunes Secret lab/a", "Application lab/web possibly prunes Secret lab/a"},
	})
	assert.Equal(t, []string{"Ingress lab/door manages TargetGroupBinding lab/door"}, c.describe(c.TakesAlong(c.get("Ingress lab/door"))))
	c.relates(c.RestoredBy, "Secret lab/a", "HelmRelease lab/web")
	c.relates(c.RestoredBy, "Ingress lab/door")

	for _, o := range c.Objects {
		for _, link := range c.TakesAlong(o) {
			assert.Contains(t, c.TakenAlongBy(link.To), link)
		}
		for _, link := range c.TakenAlongBy(o) {
			assert.Contains(t, c.TakesAlong(link.From), link)
		}
	}
}

func TestWhoServesAFinalizer(t *testing.T) {
	const widget = "Widget lab/it: {finalizers: [cleanup]}"
	const balancer = "release ops/aws: {Deployment ops/aws: {image: aws-load-balancer-controller}}\n"
	const status = `
		Deployment ops/real: {may: [Widget]}
		ClusterRole status: {rules: [{apiGroups: [example.test], resources: [widgets/status], verbs: [update]}]}
		ClusterRoleBinding status: {roleRef: {name: status}, subjects: [{kind: ServiceAccount, namespace: ops, name: real}]}`
	for name, c := range map[string]struct{ it, others, sure, possible string }{
		"a grant by name, but not a bare pod's": {
			widget, "release ops/a: {Deployment ops/a: {may: [Widget]}}\nPod ops/b: {may: [patch Widget]}\nPod ops/c: {may: [get Widget]}", "a", "b",
		},
		"a wildcard":                 {widget, `Deployment ops/a: {may: ["*"]}`, "", "a"},
		"unless its release has CRD": {widget, `release ops/a: {crds: [Widget], Deployment ops/a: {may: ["*"]}, Deployment ops/ui: {}}`, "a", ""},
		"a CRD without any grant":    {widget, `release ops/a: {CRD Widget: {}, Deployment ops/a: {}}`, "a", ""},
		"a grant counts for more":    {widget, "release ops/a: {CRD Widget: {}, Deployment ops/a: {}}\nDeployment ops/b: {may: [Widget]}", "b", "a"},
		"one on the status for most": {widget, status + "\n\t\tDeployment ops/client: {may: [Widget]}\n\t\tDeployment ops/admin: {may: ['*']}", "real", "client"},
		"a copy in its own release": {
			"release lab/it: {Widget lab/it: {finalizers: [cleanup]}, Deployment lab/own: {may: [Widget], image: operator}}",
			"release ops/a: {Deployment ops/a: {may: [Widget], image: operator}}", "own", "",
		},
		"a role is for its namespace": {
			widget, "release ops/a: {crds: [Widget], Deployment ops/a: {mayHere: [Widget]}}\nDeployment lab/b: {mayHere: [Widget], may: [Widget]}", "b", "",
		},
		"a grant to a namespace's accounts": {
			widget, `
				Deployment ops/a: {}
				ClusterRole all: {rules: [{apiGroups: [example.test], resources: [widgets], verbs: [update]}]}
				ClusterRoleBinding all: {roleRef: {name: all}, subjects: [{kind: Group, name: "system:serviceaccounts:ops"}]}`,
			"a", "",
		},
		"a pod that has ended, or that a Job made": {
			widget, "Pod ops/a: {may: [Widget], status: {phase: Failed}}\nPod ops/b: {may: [Widget], owners: [Job ops/b]}", "", "",
		},
		"a built-in kind takes a second sign": {
			"Secret lab/it: {finalizers: [keys.example.test/a]}",
			"Deployment ops/a: {may: [Secret, Widget]}\nDeployment ops/b: {may: [Secret, Other.ample.test]}\nDeployment ops/c: {mayHere: [Secret]}", "a", "b",
		},
		"beside a known controller, any other is a client": {
			"Gateway lab/it: {finalizers: [gateway.k8s.aws/alb]}", balancer + "Deployment ops/b: {may: [Gateway]}", "aws", "",
		},
		"a class narrows by its release": {
			"Ingress lab/it: {finalizers: [ingress.k8s.aws/resources], spec: {ingressClassName: b}}",
			balancer + "release ops/second: {chart: aws-load-balancer-controller, Deployment ops/second: {}, IngressClass b: {}}", "second", "",
		},
		"a driver's release, apart from its own users": {
			"PVC lab/it: {driver: disks.test}",
			"release ops/a: {CSIDriver disks.test: {}, DaemonSet ops/a: {}, Deployment ops/user: {driver: disks.test}}\nDeployment ops/b: {}", "a", "",
		},
		"a driver that the table knows, or that registers with the kubelet": {
			"PVC lab/it: {driver: ebs.csi.aws.com}",
			"Deployment ops/a: {image: aws-ebs-csi-driver}\nPod ops/b: {spec: {volumes: [{hostPath: {path: /var/lib/kubelet/plugins/ebs.csi.aws.com}}]}}", "a b", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := build(t, c.it, c.others)
			o := m.Objects[slices.IndexFunc(m.Objects, func(o *object.Object) bool { return o.ID.Path() == "lab/it" })]
			names := func(need *graph.Need) string {
				var found []string
				for _, w := range need.Workloads {
					found = append(found, w.ID.Name)
				}
				return strings.Join(found, " ")
			}
			sure, possible := m.Controllers(o, m.Profile(o).Cleanups[0])
			assert.Equal(t, c.sure, names(sure))
			assert.Equal(t, c.possible, names(possible))
		})
	}
}

func TestObjectsThatNeedTheSameShareOneNeed(t *testing.T) {
	c := build(t, `
		release ops/operator: {Deployment ops/operator: {may: [Widget]}}
		Widget red/a: {finalizers: [cleanup]}
		Widget blue/b: {finalizers: [cleanup]}
	`)
	red, blue := c.Needs(c.get("Widget red/a")), c.Needs(c.get("Widget blue/b"))
	require.Len(t, red, 1)
	assert.Same(t, red[0], blue[0])
	assert.Equal(t, "carries cleanup, and ops/operator may update that kind", red[0].Evidence)
}

package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// The designs with manifests of their own.
const (
	onKarpenter = "design-karpenter"
	namespaced  = "design-namespaced"
	operated    = "design-operated"
	patched     = "design-patched"
)

type values = map[string]any

func manifest(id string, after []string, documents ...string) stackrig.Part {
	p := stackrig.Part{ID: id, After: after, Manifest: make([]values, len(documents))}
	for i, document := range documents {
		if err := yaml.Unmarshal([]byte(document), &p.Manifest[i]); err != nil {
			panic(err) // the tests wrote it
		}
	}
	return p
}

func chart(namespace, id, name string, set values, after ...string) stackrig.Part {
	return stackrig.Part{ID: id, After: after, Chart: name, Namespace: namespace, Values: set}
}

func widget(name string) string {
	return kuberig.Object("example.com/v1", "Widget", name, "spec: {password: "+marker+"}", "finalizers: [example.com/cleanup]")
}

// karpenter is its chart, and the manifest pool with a NodePool of that name.
func karpenter() []stackrig.Part {
	return []stackrig.Part{chart("kube-system", "karpenter", "karpenter", nil), manifest("pool", []string{"karpenter"},
		kuberig.Object("karpenter.k8s.aws/v1", "EC2NodeClass", "pool", "", "finalizers: [karpenter.k8s.aws/termination]"),
		kuberig.Object("karpenter.sh/v1", "NodePool", "pool", ""),
	)}
}

func manifestDesigns() []stackrig.Design {
	operate := func(set values, after ...string) []stackrig.Part {
		return []stackrig.Part{chart("widgets", "operator", "operator", set, after...), manifest("widget", []string{"operator"}, widget("default/mine"))}
	}
	return []stackrig.Design{
		{Name: operated, Props: values{}, Parts: operate(nil)},
		{Name: onKarpenter, Props: values{}, Parts: append(karpenter(), operate(values{"nodePool": "pool"}, "pool")...)},
		{Name: patched, Parts: []stackrig.Part{
			chart("shop", "store", "app", nil),
			{ID: "patch", After: []string{"store"}, Namespace: "shop", Patch: "store"},
			{ID: "nestedpatch", After: []string{"patch"}, Stack: "nested", Namespace: "shop", Patch: "store"},
		}},
		{Name: namespaced, Props: values{}, Parts: []stackrig.Part{
			chart("kube-system", "csi", "csi-driver", nil),
			manifest("namespace", []string{"csi"}, kuberig.Namespace("shop")),
			chart("shop", "store", "app", values{"database": true}, "namespace"),
		}},
	}
}

const (
	myWidget     = "Widget.example.com/default/mine"
	operatorPods = "Deployment.apps/widgets/operator"
)

// withoutTeardown leaves in a template only what the app had before the construct was added.
func withoutTeardown(template *stackrig.Template) *stackrig.Template {
	ours := func(id string) bool { return strings.HasPrefix(id, "Teardown") }
	maps.DeleteFunc(template.Resources, func(id string, _ *stackrig.Resource) bool { return ours(id) })
	for _, r := range template.Resources {
		r.DependsOn = slices.DeleteFunc(r.DependsOn, ours)
	}
	return template
}

func TestAnOperatorsResourceInAManifestGoesWhileTheOperatorRuns(t *testing.T) {
	t.Parallel()
	for _, design := range []string{operated, onKarpenter} {
		t.Run(design, func(t *testing.T) {
			s := begin(t)
			s.cluster.ServeKubectl(s.name)
			s.deploy(s.template(design))
			assert.Contains(t, s.helmTeardown(0, "plan", "--stack", s.name), "stack:widget")

			result := s.destroy()

			s.AssertOrder(myWidget, operatorPods)
			assert.Empty(t, result.LeftRunning)
			s.assertClean()
		})
	}
}

func TestDestroyOrdersTheManifestsOfAStackWithoutATeardown(t *testing.T) {
	s := begin(t)
	s.cluster.ServeKubectl(s.name)
	s.deploy(withoutTeardown(s.template(onKarpenter)))

	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")

	s.AssertOrder(myWidget, operatorPods)
	s.assertClean()
}

func TestDestroySkipsThePatchesOfWhatItHasDeleted(t *testing.T) {
	s := begin(t)
	s.cluster.ServeKubectl(s.name)
	s.deploy(s.template(patched))

	assert.Contains(t, s.destroyByCLI(0), "DELETE_COMPLETE")
}

// volumes lists the ids of the volumes that the CSI driver has not been told to destroy.
func (s *scenario) volumes() (ids []string) {
	s.t.Helper()
	list, err := s.Client.CoreV1().PersistentVolumes().List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	for _, volume := range list.Items {
		claimed := s.Intact("PersistentVolumeClaim/" + volume.Spec.ClaimRef.Namespace + "/" + volume.Spec.ClaimRef.Name)
		if volume.DeletionTimestamp == nil && (claimed || volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain) {
			ids = append(ids, volume.Spec.CSI.VolumeHandle)
		}
	}
	return ids
}

func TestAVolumeSurvivesTheStacksNamespaceAndThePlanSaysSo(t *testing.T) {
	const claim, volume = "PersistentVolumeClaim shop/data-store-db-0", "vol-data-store-db-0"
	s := begin(t)
	s.cluster.ServeKubectl(s.name)
	s.deploy(s.template(namespaced))
	plan := s.helmTeardown(0, "plan", "--stack", s.name)

	result := s.destroy()

	assert.False(t, s.Exists("Namespace/shop"))
	assert.Equal(t, []string{volume}, s.volumes())
	assert.Contains(t, notes(result, report.Kept), volume)
	assert.NotContains(t, notes(result, report.Kept), claim)
	assert.Regexp(t, claim+": it goes with Namespace shop.*is retained", plan)
}

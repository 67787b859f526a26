package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

const finalizerTime = 5 * time.Second

// scene is a workload: the releases with their needs, in install order, and their objects.
type scene struct {
	entries []chartlist.Entry
	objects kuberig.Capture
	// bystanders is how many objects are meant to stay.
	bystanders int
	design     string
	// deleteKinds is the stack's setting of that name.
	deleteKinds []string
	// distance is the round trip to the API server. With cold, every call of a function lands in a new sandbox.
	distance time.Duration
	cold     bool
}

// unevenGraph gives each application's seconds to stop, whether it has an object with a finalizer,
// and the earlier ones that it needs. With the two controllers that makes twenty releases.
var unevenGraph = []struct {
	stops     int
	finalizer string
	needs     []int
}{
	{1, "", nil}, {5, "", nil}, {2, "", nil}, {3, "widget", nil},
	{1, "", []int{0}}, {4, "", []int{0}}, {2, "ingress", []int{1}}, {1, "", []int{2}},
	{5, "", []int{4}}, {1, "", []int{7}}, {3, "", []int{3, 5}}, {2, "", []int{9}},
	{1, "ingress", []int{11}}, {4, "", []int{8}}, {2, "widget", []int{2}}, {5, "", []int{1}},
	{3, "ingress", nil}, {1, "", []int{13}},
}

// installUneven also gives the critical path: the longest chain of finalizers and stopping pods.
// A release's objects with finalizers go while its pods still run, so the two times add up.
func (b *bench) installUneven(ctx context.Context) (s scene, critical time.Duration, err error) {
	releases := []kuberig.Release{{ID: "system/lb", Chart: "load-balancer-controller"}, {ID: "system/operator", Chart: "operator"}}
	s.entries = []chartlist.Entry{{Name: "lb", Namespace: "system", Needs: []string{}}, {Name: "operator", Namespace: "system", Needs: []string{}}}
	name := func(i int) string { return fmt.Sprintf("app-%02d", i) }
	for i, app := range unevenGraph {
		entry := chartlist.Entry{Name: name(i), Namespace: "apps", Needs: []string{}}
		release := kuberig.Release{ID: entry.ID(), Chart: "app", Set: []string{fmt.Sprintf("stopAfter=%ds", app.stops)}}
		for _, need := range app.needs {
			entry.Needs = append(entry.Needs, name(need))
		}
		if app.finalizer != "" {
			entry.Needs = append(entry.Needs, map[string]string{"ingress": "lb", "widget": "operator"}[app.finalizer])
			release.Set = append(release.Set, app.finalizer+"=true", "finalizeAfter="+finalizerTime.String())
		}
		s.entries, releases = append(s.entries, entry), append(releases, release)
	}
	starts := make([]time.Duration, len(unevenGraph))
	for i, app := range slices.Backward(unevenGraph) {
		ends := starts[i] + time.Duration(app.stops)*time.Second
		if app.finalizer != "" {
			ends += finalizerTime
		}
		for _, need := range app.needs {
			starts[need] = max(starts[need], ends)
		}
		critical = max(critical, ends)
	}
	s.objects, err = b.install(ctx, releases...)
	return s, critical, err
}

// install runs the real Helm once, captures what it made, and empties the cluster again.
func (b *bench) install(ctx context.Context, releases ...kuberig.Release) (kuberig.Capture, error) {
	if err := b.cluster.Reset(ctx); err != nil {
		return nil, err
	}
	for _, release := range releases {
		if err := b.cluster.Install(ctx, release); err != nil {
			return nil, err
		}
	}
	capture, err := b.cluster.Capture(ctx)
	if err != nil {
		return nil, err
	}
	return capture, b.cluster.Reset(ctx)
}

// installLayers makes small releases, twenty to a namespace, in three layers. Each needs two of the layer below.
func (b *bench) installLayers(ctx context.Context, count, bystanders int) (s scene, err error) {
	const model = ident.Release("model-namespace/model-release")
	original, err := b.install(ctx, kuberig.Release{ID: model, Chart: "app"})
	if err != nil {
		return s, err
	}
	name := func(i int) string { return fmt.Sprintf("app-%03d", i) }
	for i, layer := 0, count/3; i < count; i++ {
		entry := chartlist.Entry{Name: name(i), Namespace: fmt.Sprintf("team-%02d", i/20), Needs: []string{}}
		if below := (i/layer - 1) * layer; below >= 0 {
			entry.Needs = []string{name(below + i%layer), name(below + (i+1)%layer)}
		}
		objects, err := original.Replace(model.Namespace(), entry.Namespace, model.Name(), entry.Name)
		if err != nil {
			return s, err
		}
		s.entries, s.objects = append(s.entries, entry), append(s.objects, objects...)
	}
	s.bystanders = bystanders
	for i := range bystanders {
		namespace := fmt.Sprintf("unrelated-%02d", i/1000)
		if i%1000 == 0 {
			s.objects = append(s.objects, object("Namespace", "", namespace))
		}
		s.objects = append(s.objects, object("ConfigMap", namespace, fmt.Sprint("unrelated-", i)))
	}
	return s, nil
}

func object(kind, namespace, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"namespace": namespace, "name": name},
	}}
}

// checkEmpty fails unless only the bystanders, namespaces, CRDs and the admission policy are left.
func (b *bench) checkEmpty(ctx context.Context, s scene) error {
	added, err := b.cluster.Added(ctx)
	if err != nil {
		return err
	}
	bystanders := 0
	for name, meta := range added {
		switch kind, _, _ := strings.Cut(name, "/"); {
		case kind == "ConfigMap" && strings.HasPrefix(meta.Name, "unrelated-"):
			bystanders++
		case strings.HasPrefix(kind, "ValidatingAdmissionPolicy"):
		case kind != "Namespace" && meta.Name != "default" && !strings.HasPrefix(kind, "CustomResourceDefinition"):
			return fmt.Errorf("%s was left behind", name)
		}
	}
	if bystanders != s.bystanders {
		return fmt.Errorf("%d of %d unrelated objects remain", bystanders, s.bystanders)
	}
	return nil
}

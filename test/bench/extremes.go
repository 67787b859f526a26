package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// extremes are clusters that are large in one way each. Every call of the worker gets a new sandbox, and each is run once.
func (b *bench) extremes(ctx context.Context) error {
	fmt.Print("\n| Through the state machine | Time | API requests | The worker's peak memory |\n|---|---|---|---|\n")
	for _, extreme := range []struct {
		name  string
		build func(context.Context) (scene, error)
	}{
		{"One release of 3,000 objects, 100 ms away", wideScene},
		{"2,000 strays with owners, 30 ms away", b.strayScene},
		{"200 releases that each bundle an operator", tenantScene},
		{"593 releases that each use seven operators", sharedOperatorScene},
		{"60 releases of 10 revisions with 4.5 MB of manifest each, 30 ms away", recordScene},
	} {
		if err := b.cluster.Reset(ctx); err != nil {
			return err
		}
		s, err := extreme.build(ctx)
		if err != nil {
			return err
		}
		result, err := b.runStack(ctx, s)
		if err == nil {
			err = b.checkEmpty(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", extreme.name, err)
		}
		fmt.Printf("| %s | %.0f s | %d | %.0f MB |\n", extreme.name, took(result), result.requests, float64(result.workerRSS)/1e6)
	}
	return nil
}

func wideScene(context.Context) (scene, error) {
	manifests := make([]string, 3000)
	for i := range manifests {
		manifests[i] = kuberig.ConfigMap(fmt.Sprint("wide/page-", i))
	}
	objects, err := installed("wide/wide", manifests...)
	return scene{objects: objects, distance: 100 * time.Millisecond, cold: true}, err
}

// operatorOf has a Deployment whose role names one API group.
func operatorOf(namespace, group string) []string {
	local := namespace + "/operator"
	return []string{
		kuberig.Object("v1", "ServiceAccount", local, ""),
		kuberig.ClusterRole(namespace, fmt.Sprintf("[{apiGroups: [%s], resources: [parts], verbs: [update]}]", group)),
		kuberig.ClusterRoleBinding(namespace, fmt.Sprintf("{kind: ServiceAccount, namespace: %s, name: operator}", namespace)),
		kuberig.Deployment(local, kuberig.Pod{Image: namespace, Spec: "serviceAccountName: operator"}),
	}
}

func (s *scene) add(id ident.Release, manifests ...string) error {
	objects, err := installed(id, manifests...)
	s.objects = append(s.objects, objects...)
	return err
}

func tenantScene(context.Context) (scene, error) {
	const group = "tenants.example.com"
	s := scene{cold: true}
	err := s.add("crds/crds", kuberig.CRD("Part."+group, "Namespaced"))
	for i := range 200 {
		namespace := fmt.Sprint("preview-", i)
		err = errors.Join(err, s.add(ident.NewRelease(namespace, "app"), append(operatorOf(namespace, group), kuberig.Object(group+"/v1", "Part", namespace+"/app", ""))...))
	}
	return s, err
}

func sharedOperatorScene(context.Context) (s scene, err error) {
	const operators = 7
	group := func(i int) string { return fmt.Sprintf("shared%d.example.com", i) }
	for i := range operators {
		namespace := fmt.Sprint("operator-", i)
		err = errors.Join(err, s.add(ident.NewRelease(namespace, "operator"), append(operatorOf(namespace, group(i)), kuberig.CRD("Part."+group(i), "Namespaced"))...))
	}
	for i := range workflow.MaxReleases - operators {
		id := ident.NewRelease(fmt.Sprint("team-", i/20), fmt.Sprint("service-", i))
		var manifests []string
		for k := range operators {
			manifests = append(manifests, kuberig.Object(group(k)+"/v1", "Part", string(id), ""))
		}
		err = errors.Join(err, s.add(id, manifests...))
	}
	return s, err
}

// recordScene has only the records, as after the CRDs were removed by hand. The API server could not hold 600 such CRDs.
func recordScene(context.Context) (scene, error) {
	s := scene{distance: regionDistance, cold: true}
	random := rand.New(rand.NewPCG(1, 2))
	var manifests []string
	for i := range 10 {
		manifests = append(manifests, heavyCRD(fmt.Sprint("Part", i), "records.example.com", random))
	}
	model, err := records("model/crds", manifests...)
	for i := range 60 {
		namespace := fmt.Sprint("records-", i)
		s.objects = append(s.objects, object("Namespace", "", namespace))
		for _, record := range model[1:] {
			record = record.DeepCopy()
			record.SetNamespace(namespace)
			s.objects = append(s.objects, record)
		}
	}
	return s, err
}

// strayScene has resources with an operator's finalizer that are each owned by an object in no release, as Kueue's
// Workloads are by their Jobs.
func (b *bench) strayScene(ctx context.Context) (scene, error) {
	const count, namespace = 2000, "queue"
	s := scene{distance: regionDistance, cold: true, deleteKinds: []string{"Widget.example.com"}}
	if err := b.cluster.Install(ctx, kuberig.Release{ID: ident.NewRelease(namespace, "operator"), Chart: "operator"}); err != nil {
		return s, err
	}
	var owners kuberig.Capture
	for i := range count {
		owners = append(owners, object("ConfigMap", namespace, fmt.Sprint("task-", i)))
	}
	if err := b.cluster.Create(ctx, owners); err != nil {
		return s, err
	}
	made, err := b.cluster.Client.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return s, err
	}
	for _, owner := range made.Items {
		widget := object("Widget", namespace, owner.Name)
		widget.SetAPIVersion("example.com/v1")
		widget.SetFinalizers([]string{"example.com/cleanup"})
		widget.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}})
		s.objects = append(s.objects, widget)
	}
	return s, nil
}

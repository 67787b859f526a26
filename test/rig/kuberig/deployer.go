package kuberig

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

const (
	fluxFinalizer = "finalizers.fluxcd.io"
	// deployInterval is the pause between two reconciliations of a Kustomization.
	deployInterval = 500 * time.Millisecond
)

var kustomizations = Resource("kustomize.toolkit.fluxcd.io", "v1", "kustomizations")

// Kustomization writes a Kustomization that the stand-in deployer keeps applying. It holds its manifest itself,
// where a real one names a source, and it does not prune.
func Kustomization(name, manifest string, metadata ...string) string {
	return Object(kustomizations.GroupVersion().String(), "Kustomization", name, fmt.Sprintf("spec: {prune: false, manifest: %q}", manifest),
		append(metadata, "finalizers: ["+fluxFinalizer+"]")...)
}

// deployer stands in for Flux's kustomize-controller. That reads spec.suspend only when a reconciliation begins.
// One that is under way still applies the manifest, and the finalizer stays until it has.
func (c *Cluster) deployer() Controller {
	var reconciling sync.Map // by UID
	return Controller{
		Image: DeployerImage, Resource: kustomizations, Finalizer: fluxFinalizer,
		Provision: func(ctx context.Context, o *unstructured.Unstructured) error {
			for ; ; sleep(ctx, deployInterval) {
				reconciling.Store(o.GetUID(), true)
				exists, err := c.reconcile(ctx, o)
				reconciling.Delete(o.GetUID())
				if err != nil || !exists {
					return ignoreGone(err)
				}
			}
		},
		Finalize: func(_ context.Context, o *unstructured.Unstructured) error {
			if _, busy := reconciling.Load(o.GetUID()); busy {
				return errors.New("a reconciliation is under way")
			}
			return nil
		},
	}
}

// reconcile applies a Kustomization once, unless it is suspended. Meanwhile it has the condition Reconciling.
func (c *Cluster) reconcile(ctx context.Context, o *unstructured.Unstructured) (exists bool, err error) {
	objects := c.Dynamic.Resource(kustomizations).Namespace(o.GetNamespace())
	setCondition := func(condition string) error {
		patch := fmt.Sprintf(`{"status":{"conditions":[{"type":%q,"status":"True"}]}}`, condition)
		_, err := objects.Patch(ctx, o.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "gotk-kustomize-controller"})
		return err
	}
	live, err := objects.Get(ctx, o.GetName(), metav1.GetOptions{})
	if err != nil || live.GetUID() != o.GetUID() || live.GetDeletionTimestamp() != nil {
		return false, err
	}
	if suspended, _, _ := unstructured.NestedBool(live.Object, "spec", "suspend"); suspended {
		return true, nil
	}
	manifest, _, _ := unstructured.NestedString(live.Object, "spec", "manifest") // without one there is nothing to apply
	if err := setCondition("Reconciling"); err != nil {
		return true, err
	}
	// The delay is read again and again, so that a test can end a long reconciliation when it chooses.
	for began := time.Now(); time.Since(began) < delay(live, ApplyAfter); sleep(ctx, retryDelay) {
		if live, err = objects.Get(ctx, o.GetName(), metav1.GetOptions{}); err != nil {
			return true, err
		}
	}
	marks := map[string]string{kustomizations.Group + "/name": o.GetName(), kustomizations.Group + "/namespace": o.GetNamespace()}
	if err := c.applyAs(ctx, "kustomize-controller", marks, manifest); err != nil {
		return true, err
	}
	return true, setCondition("Ready")
}

package kuberig

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Action is something a stand-in controller does about an object. It is retried until it succeeds.
type Action func(ctx context.Context, o *unstructured.Unstructured) error

// Controller stands in for what a chart's pod would do to one kind. It works only while a pod of its
// image is running, so removing releases in the wrong order really does strand objects.
type Controller struct {
	// Image is the end of the image's repository. Empty means a controller outside the cluster, always running.
	Image    string
	Resource schema.GroupVersionResource
	// Finalizer is removed from deleted objects, once Finalize has succeeded. Charts put it there themselves.
	// One that ends in a slash stands for all that begin so.
	Finalizer string
	// Provision is called for each live object, at least once. Gone is called when one has disappeared.
	Provision, Finalize, Gone Action
}

func (c Controller) serves(finalizer string) bool {
	if strings.HasSuffix(c.Finalizer, "/") {
		return strings.HasPrefix(finalizer, c.Finalizer)
	}
	return finalizer == c.Finalizer
}

// Run adds stand-in controllers, until Reset or Stop.
func (c *Cluster) Run(controllers ...Controller) {
	lease := c.lease
	for _, controller := range controllers {
		c.standIns.Go(func() {
			running := func() bool { return controller.Image == "" || c.kubelet.running(controller.Image) }
			await := func(want bool) { c.kubelet.await(lease, func() bool { return running() == want }) }
			for await(true); lease.Err() == nil; await(true) {
				ctx, stop := context.WithCancel(lease)
				go func() {
					await(false)
					stop()
				}()
				c.operate(ctx, controller, running)
			}
		})
	}
}

// StopStandIns stops every stand-in controller until Reset, for a test that brings its own.
func (c *Cluster) StopStandIns() {
	c.endLease()
	c.standIns.Wait()
}

func (c *Cluster) operate(ctx context.Context, controller Controller, running func() bool) {
	var work sync.WaitGroup
	defer work.Wait()
	do := func(after time.Duration, action Action, o *unstructured.Unstructured) {
		if action == nil {
			return
		}
		work.Go(func() {
			sleep(ctx, after)
			persist(ctx, func() error {
				if !running() {
					return context.Canceled
				}
				return action(ctx, o)
			})
		})
	}
	finalize := func(ctx context.Context, o *unstructured.Unstructured) error {
		if controller.Finalize != nil {
			if err := controller.Finalize(ctx, o); err != nil {
				return err
			}
		}
		return c.removeFinalizer(ctx, controller, o)
	}
	provisioned, finalizing := map[types.UID]bool{}, map[types.UID]bool{}
	follow(ctx, c.Dynamic.Resource(controller.Resource), func() {}, func(seen metav1.Object, gone bool) {
		o := seen.(*unstructured.Unstructured).DeepCopy()
		switch uid := o.GetUID(); {
		case gone:
			do(0, controller.Gone, o)
		case o.GetDeletionTimestamp() == nil && !provisioned[uid]:
			provisioned[uid] = true
			do(0, controller.Provision, o)
		case o.GetDeletionTimestamp() != nil && !finalizing[uid] && slices.ContainsFunc(o.GetFinalizers(), controller.serves):
			finalizing[uid] = true
			do(delay(o, FinalizeAfter), finalize, o)
		}
	})
}

func (c *Cluster) removeFinalizer(ctx context.Context, controller Controller, o *unstructured.Unstructured) error {
	objects := c.Dynamic.Resource(controller.Resource).Namespace(o.GetNamespace())
	live, err := objects.Get(ctx, o.GetName(), metav1.GetOptions{})
	if err == nil && live.GetUID() == o.GetUID() {
		live.SetFinalizers(slices.DeleteFunc(live.GetFinalizers(), controller.serves))
		_, err = objects.Update(ctx, live, metav1.UpdateOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

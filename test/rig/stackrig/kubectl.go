package stackrig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// ServeKubectl stands in for CDK's kubectl function on the EKS cluster of that name, and is as awkward as that is.
// It takes charts from testdata/charts, patches of Deployments, and manifests. It also serves the add-on for EBS.
func (c *Cluster) ServeKubectl(name string) {
	c.rig.StandInProvider(name+"-kubectl", func(ctx context.Context, event cfn.Event) error {
		request := kubectlRequest{event}
		switch event.ResourceType {
		case "Custom::AWSCDK-EKS-HelmChart":
			return c.serveChart(ctx, request)
		case "Custom::AWSCDK-EKS-KubernetesPatch":
			return c.servePatch(ctx, request)
		case "Custom::AWSCDK-EKS-KubernetesResource":
			return c.serveManifest(ctx, request)
		case "AWS::EKS::Addon":
			return c.serveAddon(ctx, request)
		}
		return fmt.Errorf("the rig's kubectl has no %s", event.ResourceType)
	})
}

type kubectlRequest struct{ cfn.Event }

func (r kubectlRequest) text(property string) string {
	text, _ := r.ResourceProperties[property].(string)
	return text
}

// serveChart neither waits for an uninstall nor minds if it fails.
func (c *Cluster) serveChart(ctx context.Context, r kubectlRequest) error {
	if r.RequestType == cfn.RequestDelete {
		_, _ = c.Command(ctx, "helm", nil, "uninstall", r.text("Release"), "--namespace", r.text("Namespace"))
		return nil
	}
	release := kuberig.Release{ID: ident.NewRelease(r.text("Namespace"), r.text("Release")), Chart: r.text("Chart")}
	if values := r.text("Values"); values != "" {
		var byName map[string]json.RawMessage
		if err := json.Unmarshal([]byte(values), &byName); err != nil {
			return err
		}
		for name, value := range byName {
			release.Args = append(release.Args, "--set-json", name+"="+string(value))
		}
	}
	if err := c.Install(ctx, release); err != nil {
		return err
	}
	return c.Settle(ctx)
}

// servePatch fails a Delete if the object has gone.
func (c *Cluster) servePatch(ctx context.Context, r kubectlRequest) error {
	patch := r.text("ApplyPatchJson")
	if r.RequestType == cfn.RequestDelete {
		patch = r.text("RestorePatchJson")
	}
	name := strings.TrimPrefix(r.text("ResourceName"), "deployment/")
	_, err := c.Client.AppsV1().Deployments(r.text("ResourceNamespace")).Patch(ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})
	return err
}

// serveAddon runs the EBS driver as EKS does. Its Delete waits for nothing that needs the driver.
func (c *Cluster) serveAddon(ctx context.Context, r kubectlRequest) error {
	const name = "ebs-csi-controller"
	if r.RequestType == cfn.RequestDelete {
		return c.Client.AppsV1().Deployments("kube-system").Delete(ctx, name, metav1.DeleteOptions{})
	}
	driver := kuberig.Deployment("kube-system/"+name, kuberig.Pod{Image: "registry.invalid/ebs-csi-driver/" + kuberig.CSIImage + ":1"},
		"labels: {app.kubernetes.io/managed-by: EKS}")
	return errors.Join(c.Apply(ctx, driver), c.Settle(ctx))
}

// serveManifest applies its objects. On an Update, it prunes what has the label and is no longer in the manifest.
func (c *Cluster) serveManifest(ctx context.Context, r kubectlRequest) error {
	var objects []*unstructured.Unstructured
	if err := json.Unmarshal([]byte(r.text("Manifest")), &objects); err != nil {
		return err
	}
	if r.RequestType == cfn.RequestDelete {
		return c.deleteAndWait(ctx, objects)
	}
	for _, o := range objects {
		document, _ := o.MarshalJSON() // it was read from JSON
		if err := c.Apply(ctx, string(document)); err != nil {
			return err
		}
		if label := r.text("PruneLabel"); label != "" && r.RequestType == cfn.RequestUpdate {
			if err := c.prune(ctx, o, label); err != nil {
				return err
			}
		}
	}
	return c.Settle(ctx)
}

func exactName(o *unstructured.Unstructured) string {
	return ident.Kind{Group: o.GroupVersionKind().Group, Kind: o.GetKind()}.Object(o.GetNamespace(), o.GetName()).Exact()
}

func (c *Cluster) prune(ctx context.Context, kept *unstructured.Unstructured, label string) error {
	objects, name, err := c.Resource(exactName(kept))
	if err != nil {
		return err
	}
	return objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: label, FieldSelector: "metadata.name!=" + name})
}

// deleteAndWait deletes every object, and then waits for all their finalizers, as kubectl does. CDK ignores an
// error, such as a kind that has gone. Only the wait can fail the Delete, where the real function would time out.
func (c *Cluster) deleteAndWait(ctx context.Context, objects []*unstructured.Unstructured) error {
	var deleted []string
	for _, o := range objects {
		if client, name, err := c.Resource(exactName(o)); err == nil && client.Delete(ctx, name, metav1.DeleteOptions{}) == nil {
			deleted = append(deleted, exactName(o))
		}
	}
	for _, exact := range deleted {
		err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := c.Get(ctx, exact)
			return apierrors.IsNotFound(err), nil
		})
		if err != nil {
			return fmt.Errorf("kubectl is still waiting for %s: %w", exact, err)
		}
	}
	return nil
}

package stackrig

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/cfn"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// ServeKubectl stands in for CDK's kubectl function on the EKS cluster of that name, and is as awkward as that is.
// It takes charts from testdata/charts, patches of Deployments, and manifests of one object.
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

// serveManifest deletes its objects on a Delete, and waits for them as kubectl does.
// On an Update, it prunes what has the label and is no longer in the manifest.
func (c *Cluster) serveManifest(ctx context.Context, r kubectlRequest) error {
	var documents []json.RawMessage
	if err := json.Unmarshal([]byte(r.text("Manifest")), &documents); err != nil {
		return err
	}
	for _, document := range documents {
		if err := c.serveObject(ctx, r, document); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) serveObject(ctx context.Context, r kubectlRequest, document []byte) error {
	var o metav1.PartialObjectMetadata
	if err := json.Unmarshal(document, &o); err != nil {
		return err
	}
	objects, name, err := c.Resource(ident.Kind{Group: o.GroupVersionKind().Group, Kind: o.Kind}.Object(o.Namespace, o.Name).Exact())
	if err != nil {
		return err
	}
	if r.RequestType == cfn.RequestDelete {
		_ = objects.Delete(ctx, name, metav1.DeleteOptions{})
		return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := objects.Get(ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err), nil
		})
	}
	if label := r.text("PruneLabel"); label != "" && r.RequestType == cfn.RequestUpdate {
		others := metav1.ListOptions{LabelSelector: label, FieldSelector: "metadata.name!=" + name}
		if err := objects.DeleteCollection(ctx, metav1.DeleteOptions{}, others); err != nil {
			return err
		}
	}
	return c.Apply(ctx, string(document))
}

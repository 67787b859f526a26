package stackrig

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-lambda-go/cfn"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/rig/kuberig"
)

// ServeKubectl stands in for CDK's kubectl function on the EKS cluster of that name, and is as awkward as that is.
// It takes charts from testdata/charts, patches of Deployments, and manifests of ConfigMaps.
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

// serveManifest deletes its objects on a Delete. On an Update, it prunes what has the label and is no longer in the manifest.
func (c *Cluster) serveManifest(ctx context.Context, r kubectlRequest) error {
	var objects []corev1.ConfigMap
	if err := json.Unmarshal([]byte(r.text("Manifest")), &objects); err != nil {
		return err
	}
	for _, object := range objects {
		configMaps := c.Client.CoreV1().ConfigMaps(object.Namespace)
		if r.RequestType == cfn.RequestDelete {
			_ = configMaps.Delete(ctx, object.Name, metav1.DeleteOptions{})
			continue
		}
		if label := r.text("PruneLabel"); label != "" && r.RequestType == cfn.RequestUpdate {
			others := metav1.ListOptions{LabelSelector: label, FieldSelector: "metadata.name!=" + object.Name}
			if err := configMaps.DeleteCollection(ctx, metav1.DeleteOptions{}, others); err != nil {
				return err
			}
		}
		document, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if err := c.Apply(ctx, string(document)); err != nil {
			return err
		}
	}
	return nil
}

package controllers

import (
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

func TestFluxConstantsAreFluxs(t *testing.T) {
	assert.Equal(t, helmv2.HelmReleaseFinalizer, fluxFinalizer)
	assert.Equal(t, ident.Kind{Group: helmv2.GroupVersion.Group, Kind: helmv2.HelmReleaseKind}, HelmRelease)

	for _, spec := range []helmv2.HelmReleaseSpec{{}, {TargetNamespace: "shop"}, {ReleaseName: "store", TargetNamespace: "shop", StorageNamespace: "records"}} {
		theirs := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Namespace: "flux", Name: "web"}, Spec: spec}
		body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(theirs)
		require.NoError(t, err)
		assert.Equal(t, ident.NewRelease(theirs.GetStorageNamespace(), theirs.GetReleaseName()),
			FluxRelease(&kube.Object{ID: HelmRelease.Object("flux", "web"), Body: body}))
	}
	assert.Empty(t, FluxRelease(&kube.Object{Body: kube.Body{"spec": map[string]any{"kubeConfig": map[string]any{}}}}), "it installs in another cluster")
}

func TestDemands(t *testing.T) {
	for _, c := range []struct{ kind, finalizers, want string }{
		{"Ingress.networking.k8s.io", "group.ingress.k8s.aws/shared", "aws-load-balancer-controller"},
		{"Ingress.networking.k8s.io", "group.ingress.eks.amazonaws.com/shared", "eks-auto-mode"},
		{"Service", "service.kubernetes.io/load-balancer-cleanup service.k8s.aws/resources", "aws-load-balancer-controller cloud-controller-manager"},
		{"Kustomization.kustomize.toolkit.fluxcd.io", "finalizers.fluxcd.io finalizers.fluxcd.io", "flux-kustomize"},
		{"Application.argoproj.io", "resources-finalizer.argocd.argoproj.io/foreground post-delete-finalizer.argocd.argoproj.io/cleanup", "argo-cd"},
		{"Workflow.argoproj.io", "workflows.argoproj.io/artifact-gc", "?"},
		{"Bucket.s3.services.k8s.aws", "finalizers.s3.services.k8s.aws/Bucket", "ack"},
		{"NodePool.karpenter.sh", "", "karpenter"},
		{"PersistentVolumeClaim", "kubernetes.io/pvc-protection", "csi"},
		{"Pod", "batch.kubernetes.io/job-tracking foregroundDeletion", ""},
		{"ConfigMap", "ingress.k8s.aws/resources", "?"},
	} {
		var got []string
		for _, d := range Demands(&kube.Object{ID: kind(c.kind).Object("a", "b"), Finalizers: strings.Fields(c.finalizers)}) {
			name := "?"
			if d.Controller != nil {
				name = d.Controller.Name
			}
			got = append(got, name)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.kind)
	}
}

func TestAReleaseIsRecognisedWhateverItIsNamed(t *testing.T) {
	recognise := func(chart string, images ...string) (names []string) {
		for _, c := range Recognise("any/thing", chart, images) {
			names = append(names, c.Name)
		}
		return names
	}
	assert.Equal(t, []string{"karpenter"}, recognise("platform", "mirror.invalid:5000/karpenter/controller:1.8@sha256:00"))
	assert.Equal(t, []string{"aws-load-balancer-controller"}, recognise("aws-load-balancer-controller", "mirror.invalid/renamed"))
	assert.Empty(t, recognise("karpenter"), "it runs nothing")
	assert.Empty(t, recognise("ingress-nginx", "ingress-nginx/controller", "my-external-dns"))
}

func TestExternalDNSOptions(t *testing.T) {
	workload := func(container map[string]any) kube.Body {
		return kube.Body{"spec": map[string]any{"containers": []any{container}}}
	}
	env := []any{map[string]any{"name": "EXTERNAL_DNS_INTERVAL", "value": "3m"}}
	assert.Equal(t, Sync{time.Minute, true}, SyncOf(workload(nil)))
	assert.Equal(t, Sync{3 * time.Minute, true}, SyncOf(workload(map[string]any{"env": env})))
	assert.Equal(t, Sync{5 * time.Second, false}, SyncOf(workload(map[string]any{"env": env, "args": []any{"--interval", "5s", "--policy=upsert-only"}})))
}

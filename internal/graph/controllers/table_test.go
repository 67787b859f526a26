package controllers

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// digest makes the object shop/main from the YAML of its fields.
func digest(t *testing.T, kind ident.Kind, fields string) *object.Object {
	t.Helper()
	data, err := yaml.ToJSON([]byte("---\n" + fields))
	require.NoError(t, err)
	raw := &object.Raw{}
	require.NoError(t, json.Unmarshal(data, raw))
	raw.Metadata.Namespace, raw.Metadata.Name, raw.Metadata.UID = "shop", "main", "uid"
	return Digest(kind, raw)
}

func TestEveryControllerIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/controllers.md")
	require.NoError(t, err)
	for _, c := range Table {
		assert.True(t, strings.Contains(string(page), "`"+c.Name+"`"), c.Name)
	}
}

func TestFluxConstantsAreFluxs(t *testing.T) {
	assert.Equal(t, helmv2.HelmReleaseFinalizer, fluxFinalizer)
	assert.Equal(t, ident.Kind{Group: helmv2.GroupVersion.Group, Kind: helmv2.HelmReleaseKind}, fluxHelmRelease)

	for _, spec := range []helmv2.HelmReleaseSpec{
		{}, {TargetNamespace: "shop", Suspend: true}, {ReleaseName: "store", TargetNamespace: "shop", StorageNamespace: "records"},
	} {
		theirs := &helmv2.HelmRelease{Spec: spec}
		theirs.Namespace, theirs.Name = "shop", "main"
		body, err := json.Marshal(theirs)
		require.NoError(t, err)
		ours := digest(t, fluxHelmRelease, string(body))
		assert.Equal(t, ident.NewRelease(theirs.GetStorageNamespace(), theirs.GetReleaseName()), ours.Installs)
		assert.Equal(t, spec.Suspend, ours.Detached)
	}
	assert.Empty(t, digest(t, fluxHelmRelease, "spec: {kubeConfig: {}}").Installs, "it installs in another cluster")
	assert.Regexp(t, `^shop/x{40}-[0-9a-f]{12}$`, digest(t, fluxHelmRelease, "spec: {targetNamespace: "+strings.Repeat("x", 50)+"}").Installs)
}

func TestProfile(t *testing.T) {
	for _, c := range []struct {
		kind, finalizers, controllers string
		want                          Profile
	}{
		{ingress, "group.ingress.k8s.aws/shared", "aws-load-balancer-controller", Profile{LoadBalancer: true}},
		{ingress, "group.ingress.eks.amazonaws.com/shared", "eks-auto-mode", Profile{LoadBalancer: true}},
		{"Service", "service.kubernetes.io/load-balancer-cleanup service.k8s.aws/resources", "aws-load-balancer-controller cloud-controller-manager", Profile{LoadBalancer: true}},
		{gateway, "gateway.k8s.aws/resources", "vpc-lattice", Profile{LoadBalancer: true, Effect: Harmless}},
		{"ConfigMap", "ingress.k8s.aws/resources", "?", Profile{}},
		{"Kustomization.kustomize.toolkit.fluxcd.io", "finalizers.fluxcd.io finalizers.fluxcd.io", "flux-kustomize", Profile{Effect: Harmless}},
		{"Application.argoproj.io", argoCascade + "/foreground post-delete-finalizer.argocd.argoproj.io/cleanup", "argo-cd argo-cd", Profile{Effect: Harmless}},
		{"Bucket.s3.services.k8s.aws", "finalizers.s3.services.k8s.aws/Bucket", "ack", Profile{Effect: Outside}},
		{"NodePool.karpenter.sh", "", "karpenter", Profile{Effect: Harmless}},
		{"PersistentVolumeClaim", "kubernetes.io/pvc-protection", "csi", Profile{Effect: Stored}},
		{"PersistentVolume", "external-attacher/ebs-csi-aws-com", "csi", Profile{Follows: true}},
		{"Pod", "batch.kubernetes.io/job-tracking foregroundDeletion", "", Profile{}},
		{"ExternalSecret.external-secrets.io", "externalsecrets.external-secrets.io/externalsecret-cleanup", "external-secrets", Profile{Effect: Harmless}},
		{"PushSecret.external-secrets.io", "pushsecret.externalsecrets.io/finalizer", "external-secrets", Profile{Effect: Outside}},
		// A harmless finalizer does not vouch for an unknown one.
		{"ScaledObject.keda.sh", "finalizer.keda.sh other.test/x", "keda ?", Profile{}},
		// It takes a finalizer to act outside the cluster, but a backup is data without one.
		{"Schedule.velero.io", "", "", Profile{}},
		{"Restore.velero.io", "other.test/x", "?", Profile{Effect: Outside}},
		{"Backup.velero.io", "", "", Profile{Effect: Stored}},
		{"PerconaXtraDBCluster.pxc.percona.com", "delete-pxc-pvc", "percona", Profile{Effect: Outside, DeletesClaims: true}},
	} {
		got := ProfileOf(&object.Object{ID: ident.ParseKind(c.kind).Object("a", "b"), Finalizers: strings.Fields(c.finalizers), Facts: &object.Facts{}})
		var names []string
		for _, cleanup := range got.Cleanups {
			if names = append(names, "?"); cleanup.Controller != nil {
				names[len(names)-1] = cleanup.Controller.Name
			}
		}
		assert.Equal(t, c.controllers, strings.Join(names, " "), c.kind)
		got.Cleanups, got.Finalized, got.Unknown = nil, false, false
		assert.Equal(t, c.want, got, c.kind)
	}
}

func TestAWorkloadIsRecognisedWhateverItIsNamed(t *testing.T) {
	recognise := func(chart string, images ...string) (names []string) {
		for _, c := range Recognise(&object.Object{ID: object.Deployment.Object("any", "thing"), Facts: &object.Facts{Pod: object.PodFacts{Images: images}}}, chart) {
			names = append(names, c.Name)
		}
		return names
	}
	assert.Equal(t, []string{"karpenter"}, recognise("platform", "mirror.invalid:5000/karpenter/controller:1.8@sha256:00", "karpenter/controller"))
	assert.Equal(t, []string{"aws-load-balancer-controller"}, recognise("aws-load-balancer-controller", "mirror.invalid/renamed"))
	assert.Empty(t, recognise("karpenter"), "it runs nothing")
	assert.Empty(t, recognise("ingress-nginx", "ingress-nginx/controller", "my-external-dns"))
	assert.Empty(t, recognise("coredns", "coredns/coredns"), "it is not in kube-system")
}

func TestExternalDNS(t *testing.T) {
	const env = "env: [{name: EXTERNAL_DNS_INTERVAL, value: 3m}]"
	for container, want := range map[string]time.Duration{
		"": time.Minute, env: 3 * time.Minute, env + ", args: [--interval, 5s]": 5 * time.Second, "args: [--policy=upsert-only]": 0,
	} {
		assert.Equal(t, want, digest(t, object.Deployment, "spec: {template: {spec: {containers: [{"+container+"}]}}}").SyncInterval, container)
	}
	assert.True(t, NamesHost(digest(t, object.Gateway, "{}")))
	assert.True(t, NamesHost(digest(t, object.Service, "metadata: {annotations: {external-dns.kubernetes.io/hostname: a.test}}")))
	assert.False(t, NamesHost(digest(t, object.Service, "{}")))
	assert.False(t, NamesHost(digest(t, object.GatewayClass, "{}")))
}

func TestDetachingIsSeenToHaveWorked(t *testing.T) {
	for _, kind := range []ident.Kind{fluxHelmRelease, fluxKustomization, argoApplication, crossplaneReleases[0], crossplaneObjects[1]} {
		o := digest(t, kind, "metadata: {finalizers: ["+argoCascade+"/background, other.test/x]}")
		require.False(t, o.Detached, kind)
		require.True(t, DeployerOf(o).Detachable())
		patch, err := json.Marshal(DeployerOf(o).Detach(o))
		require.NoError(t, err)

		patched := digest(t, kind, string(patch))

		assert.True(t, patched.Detached, kind)
		if kind == argoApplication {
			assert.Equal(t, []string{"other.test/x"}, patched.Finalizers)
		}
	}
}

func TestWhatADeployerDeployed(t *testing.T) {
	instance := ident.ParseKind("Stack.example.test")
	for _, c := range []struct {
		kind          ident.Kind
		parent, child string
		want          bool
	}{
		{fluxKustomization, "{}", "labels: {kustomize.toolkit.fluxcd.io/name: main, kustomize.toolkit.fluxcd.io/namespace: shop}", true},
		{fluxKustomization, "{}", "labels: {kustomize.toolkit.fluxcd.io/name: main, kustomize.toolkit.fluxcd.io/namespace: lab}", false},
		{argoApplication, "{}", `annotations: {argocd.argoproj.io/tracking-id: "shop_main:/Secret:a/b"}`, true},
		{argoApplication, "{}", `annotations: {argocd.argoproj.io/tracking-id: "other:/Secret:a/b"}, labels: {app.kubernetes.io/instance: main}`, false},
		{argoApplicationSet, "{}", "ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, uid: uid}]", true},
		{argoApplicationSet, "{}", "", false},
		{crossplaneObjects[0], "spec: {forProvider: {manifest: {apiVersion: v1, kind: Secret, metadata: {namespace: shop}}}}", "", true},
		{crossplaneReleases[0], "{}", "", false},
		{instance, "metadata: {finalizers: [kro.run/finalizer]}", "labels: {kro.run/instance-id: uid}", true},
	} {
		parent := digest(t, c.kind, c.parent)
		tool, child := DeployerOf(parent), digest(t, object.Secret, "metadata: {"+c.child+"}")
		deploys := slices.Contains(tool.Marks(parent), tool.MarkOn(child)) || slices.Contains(parent.Inventory, child.ID)
		assert.Equal(t, c.want, deploys, "%s %s", c.kind, c.child)
	}
	assert.Nil(t, DeployerOf(digest(t, kroDefinition, "metadata: {finalizers: [kro.run/finalizer]}")))
	assert.EqualValues(t, "lab/web", digest(t, crossplaneReleases[0],
		"{metadata: {annotations: {crossplane.io/external-name: web}}, spec: {forProvider: {namespace: lab}}}").Installs)
}

func TestLoadBalancers(t *testing.T) {
	attributes := func(value string) string {
		return Protection(digest(t, object.Ingress, "metadata: {annotations: {"+attributeAnnotations[0]+": '"+value+"'}}"))
	}
	assert.Equal(t, attributeAnnotations[0], attributes("a=b, deletion_protection.enabled = true"))
	assert.Empty(t, attributes("deletion_protection.enabled=false,other=true"))

	assert.Equal(t, "shared", BalancerID(digest(t, object.Ingress, "metadata: {finalizers: [group.ingress.k8s.aws/shared]}")))
	assert.Equal(t, "shop/main", BalancerID(digest(t, object.Ingress, "{}")))
	assert.True(t, MakesLoadBalancers("eks.amazonaws.com/alb"))
	assert.False(t, MakesLoadBalancers(""))
}

func TestKarpenter(t *testing.T) {
	assert.True(t, digest(t, NodeClaim, "spec: {nodeClassRef: {group: eks.amazonaws.com}}").RunByEKS)
	assert.True(t, digest(t, ident.ParseKind("NodeClass.eks.amazonaws.com"), "{}").RunByEKS)
	assert.False(t, digest(t, NodePool, "{}").RunByEKS)
}

func TestASnapshotsContentIsReadLikeAVolume(t *testing.T) {
	content := digest(t, snapshotContent,
		"{spec: {driver: disks.test, deletionPolicy: Delete, volumeSnapshotRef: {namespace: a, name: b, uid: u}}, status: {snapshotHandle: snap-1}}")
	assert.Equal(t, object.StorageFacts{Driver: "disks.test", Handle: "snap-1", Bound: snapshot.Object("a", "b"), BoundUID: "u", DeletedWithClaim: true, MayBeDeletedWithClaim: true}, content.Storage)
}

func TestADriversFinalizersAreToldFromKubernetesOwn(t *testing.T) {
	assert.True(t, OfDriver("external-attacher/ebs-csi-aws-com"))
	assert.False(t, OfDriver("kubernetes.io/pv-protection"))
}

func TestABindingsLabelsNameItsLoadBalancer(t *testing.T) {
	binding := ident.ParseKind("TargetGroupBinding.elbv2.k8s.aws")
	for labels, want := range map[string]string{
		"{ingress.k8s.aws/stack: public}": "public", "{service.k8s.aws/stack-namespace: a, service.k8s.aws/stack-name: b}": "a/b", "{app: a}": "",
	} {
		assert.Equal(t, want, BalancerOfBinding(digest(t, binding, "metadata: {labels: "+labels+"}")))
	}
}

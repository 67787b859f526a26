package object

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

var widget = ident.ParseKind("Widget.example.test")

// read makes the object shop/main from the YAML of its fields.
func read(t *testing.T, kind ident.Kind, fields string) *Object {
	t.Helper()
	data, err := yaml.ToJSON([]byte("---\n" + strings.ReplaceAll(fields, "\t", "  ")))
	require.NoError(t, err)
	raw := &Raw{}
	require.NoError(t, json.Unmarshal(data, raw))
	raw.Metadata.Namespace, raw.Metadata.Name = "shop", "main"
	return New(kind, raw)
}

func TestWhoWroteAnObject(t *testing.T) {
	const release = "annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}"
	const field = `fieldsV1: {"f:meta.helm.sh/release-name": {}}`
	for metadata, want := range map[string]string{
		release + ", managedFields: [{manager: helm, " + field + "}]":                    "helm applied",
		release + ", managedFields: [{manager: copier, " + field + "}, {manager: helm}]": "applied",
		"managedFields: [{manager: kubectl-edit}]":                                       "applied",
		"managedFields: [{manager: helm-teardown}]":                                      "",
		"managedFields: [{manager: eks}]":                                                "eks",
		"labels: {app.kubernetes.io/managed-by: EKS}":                                    "eks",
		"labels: {eks.amazonaws.com/component: coredns}":                                 "eks",
		"labels: {eks.amazonaws.com/component: coredns}, " + release:                     "",
	} {
		o := read(t, Secret, "metadata: {"+metadata+"}")
		var got []string
		for i, set := range []bool{o.ByHelm, o.Applied, o.ByEKS} {
			if set {
				got = append(got, []string{"helm", "applied", "eks"}[i])
			}
		}
		assert.Equal(t, want, strings.Join(got, " "), metadata)
	}
}

func TestLargeAnnotationsAreNotKept(t *testing.T) {
	long := strings.Repeat("x", maxAnnotation+1)
	o := read(t, Secret, fmt.Sprintf(
		"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: secret, theirs: %s, helm-teardown/journal: %[1]s}}", long))

	assert.Equal(t, map[string]string{"theirs": "", "helm-teardown/journal": long}, o.Annotations)
	assert.True(t, o.HasAnnotation("theirs"))
	assert.True(t, o.Applied)
}

func TestAReleaseNeedsBothAnnotations(t *testing.T) {
	of := func(namespace, name string) ident.Release {
		return (&Object{Annotations: map[string]string{ReleaseNamespaceAnnotation: namespace, ReleaseNameAnnotation: name}}).Release()
	}
	assert.EqualValues(t, "shop/web", of("shop", "web"))
	assert.Empty(t, of("", "web"))
	assert.Empty(t, of("shop", "a/b"))
}

func TestAPodsDeletionTimestampIsTheEndOfItsGrace(t *testing.T) {
	o := read(t, Pod, `metadata:
		{deletionTimestamp: "2026-01-01T00:00:30Z", deletionGracePeriodSeconds: 30, ownerReferences: [{apiVersion: extensions/v1beta1, kind: ReplicaSet, name: a, uid: u}]}`)

	assert.True(t, o.Terminating())
	assert.Equal(t, 30*time.Second, o.GraceEnds.Sub(o.DeletedAt))
	require.Len(t, o.Owners, 1)
	assert.Equal(t, ReplicaSet.Object("shop", "a"), o.Owners[0].ID)
	assert.EqualValues(t, "u", o.Owners[0].UID)
}

func TestKinds(t *testing.T) {
	for kind, builtIn := range map[ident.Kind]bool{Pod: true, Job: true, Ingress: true, CRD: true, Gateway: false, widget: false} {
		assert.Equal(t, builtIn, BuiltIn(kind), kind)
	}
	assert.Equal(t, Ingress, KindOf("extensions/v1beta1", "Ingress"))
	assert.Equal(t, "PodSecurityPolicy.policy", KindOf("extensions/v1beta1", "PodSecurityPolicy").String())
	assert.Equal(t, Pod, KindOf("v1", "Pod"))
	assert.False(t, NeedsBody(Secret))
	assert.True(t, CascadesDelete(CRD))
	assert.Equal(t, "widgets.example.test", Resource{Kind: widget, Plural: "widgets"}.CRDName())

	sorted := []*Object{{ID: Pod.Object("a", "b")}, {ID: Pod.Object("b", "a")}, {ID: Pod.Object("b", "b")}, {ID: Secret.Object("a", "a")}}
	backward := slices.Clone(sorted)
	slices.Reverse(backward)
	assert.Equal(t, sorted, slices.SortedFunc(slices.Values(backward), Compare))
}

func TestWhatPodsUse(t *testing.T) {
	pods := read(t, CronJob, `spec: {jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {
		initContainers: [{image: borrowed, envFrom: [{secretRef: {name: first}}]}],
		containers: [{image: main, env: [{name: AWS_ROLE_ARN}, {valueFrom: {configMapKeyRef: {name: flags}}}]}],
		volumes: [
			{secret: {secretName: first}}, {projected: {sources: [{secret: {name: second}}, {configMap: {name: bundle}}]}},
			{persistentVolumeClaim: {claimName: rows}}, {csi: {driver: inline.test}}, {hostPath: {path: /var/lib/kubelet/plugins/disks.test/}}]}}}}}`).Pod

	assert.Equal(t, PodFacts{
		Labels: map[string]string{"app": "a"}, Images: []string{"main"}, Account: ServiceAccount.Object("shop", "default"),
		Claims: []string{"rows"}, InlineDrivers: []string{"inline.test"}, Plugins: []string{"disks.test"},
		Mounts: []ident.Object{ConfigMap.Object("shop", "flags"), Secret.Object("shop", "first"), Secret.Object("shop", "second"), ConfigMap.Object("shop", "bundle")},
	}, pods)
}

func TestHowFarPodsHaveCome(t *testing.T) {
	for _, c := range []struct {
		kind         ident.Kind
		fields, want string
	}{
		{StatefulSet, "{spec: {replicas: 3}, status: {readyReplicas: 2}}", "2/3"},
		{DaemonSet, "status: {numberReady: 1, desiredNumberScheduled: 4}", "1/4"},
		{Pod, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`, "1/1 phase Running"},
		{Pod, "status: {phase: Failed, reason: Evicted}", "0/1 Failed phase Failed Evicted"},
		{Job, `status: {failed: 2, conditions: [{type: Complete, status: "False"}]}`, "0/0 pods: 0 active, 0 succeeded, 2 failed"},
		{Job, `status: {conditions: [{type: Failed, status: "True", reason: Backoff}]}`, "0/0 Failed Backoff; pods: 0 active, 0 succeeded, 0 failed"},
	} {
		p := read(t, c.kind, c.fields).Pod
		assert.Equal(t, strings.Fields(c.want), strings.Fields(fmt.Sprintf("%d/%d %s %s", p.Ready, p.Wanted, p.Outcome, p.Status)))
	}
}

func TestAClaimIsTiedToItsStatefulSetByName(t *testing.T) {
	set := read(t, StatefulSet, "spec: {volumeClaimTemplates: [{metadata: {name: rows}}]}")
	stem := ClaimStem(set.ID, set.Pod.Templates[0])
	for name, made := range map[string]bool{"rows-main-12": true, "rows-main-": false, "rows-main": false, "rows-main-2-0": false, "rows-main0": false} {
		assert.Equal(t, made, StemOf(PVC.Object("shop", name)) == stem, name)
	}
}

func TestStorage(t *testing.T) {
	const spec = "spec: {awsElasticBlockStore: {volumeID: vol-1}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: a, name: b, uid: u}}"
	assert.Equal(t, StorageFacts{Driver: "disks.test", Handle: "vol-1", Bound: PVC.Object("a", "b"), BoundUID: "u", DeletedWithClaim: true, MayBeDeletedWithClaim: true},
		read(t, PV, "metadata: {annotations: {pv.kubernetes.io/provisioned-by: disks.test}}\n"+spec).Storage)
	assert.False(t, read(t, PV, spec).Storage.DeletedWithClaim, "no driver made it")
	const static = "spec: {csi: {driver: disks.test}, persistentVolumeReclaimPolicy: Delete, claimRef: {uid: u}}"
	assert.True(t, read(t, PV, "metadata: {finalizers: ["+ProvisionerFinalizer+"]}\n"+static).Storage.DeletedWithClaim)
	assert.False(t, read(t, PV, static).Storage.DeletedWithClaim, "an older driver leaves a static volume")
	assert.True(t, read(t, PV, static).Storage.MayBeDeletedWithClaim)
	assert.Equal(t, StorageClass.Object("", "fast"), read(t, PVC, "spec: {storageClassName: fast}").Class)
	assert.Equal(t, PV.Object("", "a"), read(t, VolumeAttachment, "spec: {source: {persistentVolumeName: a}}").Storage.Bound)
	assert.True(t, read(t, Node, "status: {conditions: [{type: Ready, status: Unknown}]}").Unreachable)
}

func TestClassesAndSelectors(t *testing.T) {
	assert.Equal(t, "alb", read(t, Ingress, "metadata: {annotations: {kubernetes.io/ingress.class: alb}}").Class.Name)
	assert.Equal(t, GatewayClass.Object("", "edge"), read(t, Gateway, "spec: {gatewayClassName: edge}").Class)
	assert.Equal(t, "a.test/b", read(t, GatewayClass, "spec: {controllerName: a.test/b}").Implementation)
	assert.Equal(t, "a.test/b", read(t, IngressClass, "spec: {controller: a.test/b}").Implementation)

	service := read(t, Service, "spec: {type: LoadBalancer, selector: {app: a}}")
	assert.True(t, service.TypeLoadBalancer)
	assert.True(t, service.Selector.Matches(labels.Set{"app": "a", "more": "b"}))
	assert.Nil(t, read(t, Service, "spec: {selector: {}}").Selector, "it selects nothing")
}

func TestRolesAndBindings(t *testing.T) {
	rule := read(t, Role, `rules: [{apiGroups: ["*"], resources: [widgets], verbs: [patch], resourceNames: [a]}]`).Rules[0]
	assert.True(t, rule.Named)
	assert.True(t, rule.Covers("example.test", "widgets", "update", "patch"))
	assert.False(t, rule.Covers("example.test", "widgets", "delete"))

	binding := read(t, RoleBinding, `
		roleRef: {kind: Role, name: r}
		subjects:
			- {kind: ServiceAccount, name: here}
			- {kind: User, name: "system:serviceaccount:ops:there"}
			- {kind: Group, name: "system:serviceaccounts:lab"}
			- {kind: User, name: ann}`)
	assert.Equal(t, Role.Object("shop", "r"), binding.Role)
	assert.Equal(t, []ident.Object{ServiceAccount.Object("shop", "here"), ServiceAccount.Object("ops", "there"), ServiceAccount.Object("lab", "")}, binding.Accounts)
}

func TestWhatTheAPIServerCalls(t *testing.T) {
	const service = "service: {namespace: ops, name: hook}"
	hook := Service.Object("ops", "hook")

	backends := read(t, MutatingWebhooks, "webhooks: [{clientConfig: {"+service+"}, rules: [{operations: [DELETE]}]}, {failurePolicy: Ignore}]").Backends
	assert.Equal(t, []Backend{{Service: hook, FailsClosed: true, Rules: []Rule{{Verbs: []string{"DELETE"}}}}, {}}, backends)

	assert.True(t, read(t, APIService, "spec: {group: a.test, "+service+"}").Backends[0].Rules[0].Covers("a.test", "things", "DELETE"))
	assert.Empty(t, read(t, APIService, "spec: {group: apps}").Backends)

	assert.Equal(t, hook, read(t, CRD, "spec: {conversion: {webhook: {clientConfig: {"+service+"}}}}").Backends[0].Service)
	assert.Empty(t, read(t, CRD, "spec: {}").Backends)
	assert.True(t, read(t, CRD, `metadata: {managedFields: [{}, {fieldsV1: {"f:webhook": {}}}]}`).MayConvert)
	assert.True(t, read(t, CRD, "{}").MayConvert, "nothing rules it out")
	assert.False(t, read(t, CRD, `metadata: {managedFields: [{fieldsV1: {"f:names": {}}}]}`).MayConvert)
}

func TestReferences(t *testing.T) {
	names := func(fields, kind, name string) bool {
		return slices.ContainsFunc(read(t, widget, fields).Names().References, func(r Reference) bool { return r.Name == name && r.Fits(ident.ParseKind(kind)) })
	}
	for _, c := range []struct {
		fields, kind string
		want         bool
	}{
		{"spec: {auth: {passwordSecretRef: {name: a}}}", "Secret", true},
		{"spec: {tokenRef: {name: a}}", "Secret", true},
		{"spec: {queueName: a}", "LocalQueue.example.test", true},
		{"spec: {flavors: [{name: a}]}", "ResourceFlavor.example.test", true},
		{"spec: {to: {kind: Store, name: a}}", "Store.example.test", true},
		{"spec: {storeRef: {kind: Other, name: a}}", "Store.example.test", false},
		{"spec: {to: a}", "Photo.example.test", false},
		{"spec: {account: a}", "ServiceAccount", false},
		{"status: {secretName: a}", "Secret", false},
		{"{metadata: {finalizers: [x]}, status: {secretName: a}}", "Secret", true},
		{"metadata: {finalizers: [x], annotations: {example.test/secret-name: a}}", "Secret", true},
		{"spec: " + strings.Repeat("{x: ", maxDepth) + "{secretName: a}" + strings.Repeat("}", maxDepth), "Secret", false},
	} {
		assert.Equal(t, c.want, names(c.fields, c.kind, "a"), c.fields)
	}
	assert.Equal(t, []string{"Cottage"}, read(t, widget, "{metadata: {finalizers: [x]}, spec: {schema: {kind: Cottage}}, status: {kind: Other}}").Names().Defines)
}

func FuzzAnyBodyCanBeRead(f *testing.F) {
	f.Add(`{"spec":{"template":{"spec":{"containers":[1,{"env":3}],"volumes":{}}},"selector":[]},"status":7,"rules":"x","subjects":[{"name":"system:serviceaccount:"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		raw := &Raw{}
		if json.Unmarshal([]byte(text), raw) != nil {
			return
		}
		for kind := range readers {
			assert.NotNil(t, New(kind, raw).Facts)
		}
		assert.LessOrEqual(t, len(New(widget, raw).Names().References), maxReferences)
	})
}

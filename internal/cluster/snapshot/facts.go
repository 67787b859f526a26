package snapshot

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Facts is what the rules need from an object's body. Each field is set only for some kinds.
type Facts struct {
	// Of workloads and pods.
	Images    []string
	Account   ident.Object
	Claims    []string
	Templates []string
	Node      string
	Sync      controllers.Sync
	// OwnsItsClaims is set for a StatefulSet whose claims go when it does.
	OwnsItsClaims bool

	// Class is the IngressClass, GatewayClass or StorageClass that an object names.
	Class ident.Object
	// Implementation is the controller name in a class, or a Service's loadBalancerClass.
	Implementation string

	// Of volumes, attachments and storage classes.
	Driver   string
	VolumeID string
	// Bound is a volume's claim, or an attachment's volume.
	Bound    ident.Object
	BoundUID types.UID
	// Reclaimed is set for a volume that its provisioner deletes once its claim is gone.
	Reclaimed bool

	// Rules are a role's.
	Rules []Rule
	// Role and Accounts are a binding's.
	Role     ident.Object
	Accounts []ident.Object

	// Backends are the Services that a webhook configuration or an APIService calls.
	Backends []Backend

	// Installs is the release that a Flux HelmRelease installs.
	Installs ident.Release
}

// Rule is an RBAC rule or a webhook's. "*" stands for any.
type Rule struct{ Groups, Resources, Verbs []string }

// Backend is a Service that the API server calls. It is the zero Object for a webhook at a URL.
type Backend struct {
	Service ident.Object
	Rules   []Rule
}

var noFacts = &Facts{}

// readers lists the kinds for which metadata is not enough.
var readers = map[ident.Kind]func(*kube.Object, *Facts){
	kube.Deployment: readWorkload, kube.StatefulSet: readWorkload, kube.DaemonSet: readWorkload, kube.Pod: readWorkload,

	kube.Role: readRole, kube.ClusterRole: readRole, kube.RoleBinding: readBinding, kube.ClusterRoleBinding: readBinding,

	kube.ValidatingWebhooks: readWebhooks, kube.MutatingWebhooks: readWebhooks, kube.APIService: readAPIService,

	kube.Ingress: func(o *kube.Object, f *Facts) {
		f.Class = kube.IngressClass.Object("", cmp.Or(o.Text("spec", "ingressClassName"), o.Annotations["kubernetes.io/ingress.class"]))
	},
	kube.Gateway: func(o *kube.Object, f *Facts) {
		f.Class = kube.GatewayClass.Object("", o.Text("spec", "gatewayClassName"))
	},
	kube.Claim: func(o *kube.Object, f *Facts) {
		f.Class = kube.StorageClass.Object("", o.Text("spec", "storageClassName"))
	},
	kube.IngressClass: func(o *kube.Object, f *Facts) { f.Implementation = o.Text("spec", "controller") },
	kube.GatewayClass: func(o *kube.Object, f *Facts) { f.Implementation = o.Text("spec", "controllerName") },
	kube.Service:      func(o *kube.Object, f *Facts) { f.Implementation = o.Text("spec", "loadBalancerClass") },
	kube.StorageClass: func(o *kube.Object, f *Facts) { f.Driver = o.Text("provisioner") },
	kube.VolumeAttachment: func(o *kube.Object, f *Facts) {
		f.Driver, f.Bound = o.Text("spec", "attacher"), kube.Volume.Object("", o.Text("spec", "source", "persistentVolumeName"))
	},
	kube.Volume: readVolume,

	controllers.HelmRelease: func(o *kube.Object, f *Facts) { f.Installs = controllers.FluxRelease(o) },
}

// Digest reads the facts from an object's body, and drops that.
func Digest(o *kube.Object) *Object {
	facts := noFacts
	if read := readers[o.ID.Kind]; read != nil && o.Body != nil {
		facts = &Facts{}
		read(o, facts)
	}
	o.Body = nil
	return &Object{o, facts}
}

func readWorkload(o *kube.Object, f *Facts) {
	spec := o.PodSpec()
	f.Images, f.Templates, f.Node = o.Images(), o.ClaimTemplates(), spec.Text("nodeName")
	f.Account = kube.ServiceAccount.Object(o.ID.Namespace, cmp.Or(spec.Text("serviceAccountName"), "default"))
	f.Sync = controllers.SyncOf(o.Body)
	f.OwnsItsClaims = o.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
	for _, volume := range spec.Maps("volumes") {
		if name := volume.Text("persistentVolumeClaim", "claimName"); name != "" {
			f.Claims = append(f.Claims, name)
		}
	}
}

func readVolume(o *kube.Object, f *Facts) {
	provisioner := o.Annotations["pv.kubernetes.io/provisioned-by"]
	f.Driver = cmp.Or(o.Text("spec", "csi", "driver"), provisioner)
	f.VolumeID = cmp.Or(o.Text("spec", "csi", "volumeHandle"), o.Text("spec", "awsElasticBlockStore", "volumeID"), o.ID.Name)
	f.Bound = kube.Claim.Object(o.Text("spec", "claimRef", "namespace"), o.Text("spec", "claimRef", "name"))
	f.BoundUID = types.UID(o.Text("spec", "claimRef", "uid"))
	f.Reclaimed = provisioner != "" && f.BoundUID != "" && o.Text("spec", "persistentVolumeReclaimPolicy") == "Delete"
}

func readRules(holder kube.Body, verbs string) []Rule {
	var rules []Rule
	for _, rule := range holder.Maps("rules") {
		if len(rule.Texts("resourceNames")) == 0 { // a grant on single objects, such as a lock, serves no kind
			rules = append(rules, Rule{rule.Texts("apiGroups"), rule.Texts("resources"), rule.Texts(verbs)})
		}
	}
	return rules
}

func readRole(o *kube.Object, f *Facts) { f.Rules = readRules(o.Body, "verbs") }

func readBinding(o *kube.Object, f *Facts) {
	f.Role = kube.ClusterRole.Object("", o.Text("roleRef", "name"))
	if o.Text("roleRef", "kind") == kube.Role.Kind {
		f.Role = kube.Role.Object(o.ID.Namespace, f.Role.Name)
	}
	for _, subject := range o.Maps("subjects") {
		if subject.Text("kind") == kube.ServiceAccount.Kind {
			f.Accounts = append(f.Accounts, kube.ServiceAccount.Object(cmp.Or(subject.Text("namespace"), o.ID.Namespace), subject.Text("name")))
		}
	}
}

func service(reference kube.Body) ident.Object {
	if reference == nil {
		return ident.Object{}
	}
	return kube.Service.Object(reference.Text("namespace"), reference.Text("name"))
}

func readWebhooks(o *kube.Object, f *Facts) {
	for _, webhook := range o.Maps("webhooks") {
		f.Backends = append(f.Backends, Backend{service(webhook.Map("clientConfig", "service")), readRules(webhook, "operations")})
	}
}

func readAPIService(o *kube.Object, f *Facts) {
	if reference := o.Map("spec", "service"); reference != nil {
		all := []string{"*"}
		f.Backends = []Backend{{service(reference), []Rule{{[]string{o.Text("spec", "group")}, all, all}}}}
	}
}

// Allows reports whether a list of a Rule has any of the values, or a wildcard.
func Allows(list []string, values ...string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == "*" || entry == "*/*" || slices.Contains(values, entry) })
}

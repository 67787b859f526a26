package object

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Facts is what the rules need from an object's body. Each field is set only for some kinds.
type Facts struct {
	Pod     PodFacts
	Storage StorageFacts

	// Names gives what the object names. It is set for custom resources, and for the kinds that can name one.
	Names func() Names
	// NamedClaims are the claims in the pod templates of a custom resource, such as a KEDA ScaledJob.
	NamedClaims []string

	// Class is the IngressClass, GatewayClass or StorageClass that an object names.
	Class ident.Object
	// Implementation is the controller name in a class, or a Service's loadBalancerClass.
	Implementation string
	// TypeLoadBalancer is set for a Service of that type.
	TypeLoadBalancer bool
	// Selector is the pod selector of a Service or a NetworkPolicy.
	Selector labels.Selector

	// Rules are a role's. Role and Accounts are a binding's. An account without a name stands for all in its namespace.
	Rules    []Rule
	Role     ident.Object
	Accounts []ident.Object
	// Subjects are the users and the groups that a binding names. A ServiceAccount counts by its user name.
	Subjects []string

	// Aggregates selects the ClusterRoles that this one is made of.
	Aggregates []labels.Selector

	// Backends are the Services that a webhook configuration, an APIService or a CRD makes the API server call.
	Backends []Backend
	// MayConvert is set for a CRD whose metadata does not rule out a conversion webhook.
	MayConvert bool

	// Unreachable is set for a Node whose kubelet has stopped answering.
	Unreachable bool

	// The table of known controllers fills in the rest.

	// Installs is the Helm release that the object makes a controller install, and Creates any other object.
	Installs ident.Release
	Creates  ident.Object
	// Inventory is the object's own list of what it has deployed, if it keeps one.
	Inventory []ident.Object
	// Remote is set for what is probably meant for another cluster: an Application whose destination is not the
	// usual one, or a Crossplane ProviderConfig that logs in with a kubeconfig.
	Remote bool
	// ManagedBy is the object with which a controller deletes this one, although no owner reference says so.
	ManagedBy ident.Object
	// Detached is set if deleting the object would leave in place what it deployed.
	Detached bool
	// Idle is set if its controller does not put back what it deployed.
	Idle bool
	// Identity is the ARN of the IAM role that the object stands for, or the user name of the ServiceAccount that it gives one.
	Identity string
	// RunByEKS is set for what EKS's own controllers remove with the cluster.
	RunByEKS bool
	// Protects is set for a load balancer's configuration that turns on deletion protection.
	Protects bool
	// SyncInterval is how often external-dns would remove records. It is zero if its policy never does.
	SyncInterval time.Duration
}

// StorageFacts are those of a volume, a snapshot's content, a claim or an attachment.
type StorageFacts struct {
	Driver string
	// Handle is the id of the volume or the snapshot in the storage system.
	Handle string
	// Bound is a volume's claim, a content's snapshot or an attachment's volume.
	Bound    ident.Object
	BoundUID types.UID
	// DeletedWithClaim is set if the driver deletes it once what it is bound to has gone.
	DeletedWithClaim bool
	// MayBeDeletedWithClaim is also set for a static volume with the reclaim policy Delete. Only newer drivers delete one.
	MayBeDeletedWithClaim bool
	// RetainedByTeardown is set if a teardown has changed the reclaim policy from Delete to Retain.
	RetainedByTeardown bool
}

// GoesWithClaim reports whether a volume's own policy lets its driver delete it with its claim. That counts one
// that a teardown has set to Retain, since a teardown that deletes the claim takes that back.
func (s StorageFacts) GoesWithClaim() bool { return s.MayBeDeletedWithClaim || s.RetainedByTeardown }

var noFacts = &Facts{}

var readers = map[ident.Kind]func(*Object, Body, *Facts){
	Deployment: readPods, StatefulSet: readPods, DaemonSet: readPods, Job: readPods, CronJob: readPods, Pod: readPods,

	Role: readRole, ClusterRole: readRole, RoleBinding: readBinding, ClusterRoleBinding: readBinding,

	ValidatingWebhooks: readWebhooks, MutatingWebhooks: readWebhooks, APIService: readAPIService,

	Ingress: func(o *Object, b Body, f *Facts) {
		f.Class = IngressClass.Object("", cmp.Or(b.Text("spec", "ingressClassName"), o.Annotations["kubernetes.io/ingress.class"]))
	},
	Gateway: func(_ *Object, b Body, f *Facts) {
		f.Class = GatewayClass.Object("", b.Text("spec", "gatewayClassName"))
	},
	PVC: func(o *Object, b Body, f *Facts) {
		f.Class = StorageClass.Object("", b.Text("spec", "storageClassName"))
		f.Storage.Driver = o.Annotations["volume.kubernetes.io/storage-provisioner"]
	},
	IngressClass: func(_ *Object, b Body, f *Facts) { f.Implementation = b.Text("spec", "controller") },
	GatewayClass: func(_ *Object, b Body, f *Facts) { f.Implementation = b.Text("spec", "controllerName") },
	VolumeAttachment: func(_ *Object, b Body, f *Facts) {
		f.Storage = StorageFacts{Driver: b.Text("spec", "attacher"), Bound: PV.Object("", b.Text("spec", "source", "persistentVolumeName"))}
	},
	Node:           func(_ *Object, b Body, f *Facts) { f.Unreachable = b.Condition("Ready").Text("status") == "Unknown" },
	NetworkPolicy:  func(_ *Object, b Body, f *Facts) { f.Selector = b.Selector("spec", "podSelector") },
	ServiceAccount: func(o *Object, b Body, f *Facts) { f.Pod.readPullSecrets(o.ID.Namespace, b) },
	Service:        readService,
	PV:             readVolume,
}

// NeedsBody reports whether metadata alone says too little about objects of a kind.
func NeedsBody(kind ident.Kind) bool { return readers[kind] != nil || !BuiltIn(kind) }

func readFacts(o *Object, raw *Raw) *Facts {
	if o.Is(CRD) {
		return readDefinition(raw)
	}
	if !NeedsBody(o.ID.Kind) {
		return noFacts
	}
	f := &Facts{}
	if read := readers[o.ID.Kind]; read != nil {
		read(o, raw.Body(), f)
	}
	if o.Custom() || o.Is(Ingress, IngressClass, PV, Service) {
		readNames(o, raw, f)
	}
	return f
}

// Unapplied describes a manifest that has not been applied yet.
func Unapplied(id ident.Object, manifest Body) *Object {
	o := &Object{ID: id, Labels: manifest.Strings("metadata", "labels"), Facts: &Facts{}}
	if read := readers[id.Kind]; read != nil {
		read(o, manifest, o.Facts)
	}
	if o.Custom() {
		o.Names = namesIn(func() any { return manifest.Field("spec") })
	}
	return o
}

func readService(_ *Object, b Body, f *Facts) {
	f.Implementation = b.Text("spec", "loadBalancerClass")
	f.TypeLoadBalancer = b.Text("spec", "type") == "LoadBalancer"
	if selector := b.Strings("spec", "selector"); len(selector) > 0 {
		f.Selector = labels.SelectorFromValidatedSet(selector)
	}
}

// ProvisionerFinalizer is on a volume that its CSI driver is going to delete.
const ProvisionerFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

func readVolume(o *Object, b Body, f *Facts) {
	provisioner := o.Annotations["pv.kubernetes.io/provisioned-by"]
	// A volume of an in-tree provisioner, as of EKS's StorageClass gp2, is handled by the CSI driver that replaced it.
	migratedTo := o.Annotations["pv.kubernetes.io/migrated-to"]
	f.Storage = StorageFacts{
		Driver:   cmp.Or(b.Text("spec", "csi", "driver"), migratedTo, provisioner),
		Handle:   cmp.Or(b.Text("spec", "csi", "volumeHandle"), b.Text("spec", "awsElasticBlockStore", "volumeID"), o.ID.Name),
		Bound:    PVC.Object(b.Text("spec", "claimRef", "namespace"), b.Text("spec", "claimRef", "name")),
		BoundUID: types.UID(b.Text("spec", "claimRef", "uid")),
	}
	if o.ReadReclaimPolicy(b, &f.Storage) && f.Storage.Driver != "" && f.Storage.BoundUID != "" {
		f.Storage.MayBeDeletedWithClaim = true
		f.Storage.DeletedWithClaim = provisioner != "" || slices.Contains(o.Finalizers, ProvisionerFinalizer)
	}
}

// readDefinition reads a CRD. A list of all CRDs with their schemas is many megabytes, so usually only the
// metadata is there. Its managed fields still show whether anybody has set a conversion webhook.
func readDefinition(raw *Raw) *Facts {
	if raw.Spec != nil {
		spec := raw.Body().Map("spec")
		service := spec.Map("conversion", "webhook", "clientConfig", "service")
		if service == nil || len(spec.Maps("versions")) == 1 { // with one version there is nothing to convert
			return noFacts
		}
		return &Facts{Backends: []Backend{{Service: serviceOf(service), FailsClosed: true}}}
	}
	f := &Facts{MayConvert: len(raw.Metadata.ManagedFields) == 0}
	for _, entry := range raw.Metadata.ManagedFields {
		f.MayConvert = f.MayConvert || managesField(entry, `"f:webhook"`)
	}
	return f
}

// Rule is an RBAC rule or a webhook's.
type Rule struct {
	Groups, Resources, Verbs []string
	// Named is set for an RBAC rule that covers only some objects, by name.
	Named bool
	// Scope is a webhook rule's: Cluster, Namespaced, or anything else for both.
	Scope string
	// Versions is set for a rule of a webhook that is not sent the requests for other versions.
	Versions []string
}

// Covers reports whether the rule applies to a resource and any of the verbs, by name or by a wildcard.
func (r Rule) Covers(group, resource string, verbs ...string) bool {
	return allows(r.Groups, group) && allows(r.Resources, resource) && allows(r.Verbs, verbs...)
}

func allows(list []string, values ...string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == "*" || entry == "*/*" || slices.Contains(values, entry) })
}

func readRules(holder Body, verbs string) []Rule {
	var rules []Rule
	for _, rule := range holder.Maps("rules") {
		rules = append(rules, Rule{
			Groups: rule.Texts("apiGroups"), Resources: rule.Texts("resources"), Verbs: rule.Texts(verbs),
			Named: len(rule.Texts("resourceNames")) > 0, Scope: rule.Text("scope"),
		})
	}
	return rules
}

func readRole(_ *Object, b Body, f *Facts) {
	f.Rules = readRules(b, "verbs")
	for _, fields := range b.Maps("aggregationRule", "clusterRoleSelectors") {
		if selector := fields.Selector(); selector != nil {
			f.Aggregates = append(f.Aggregates, selector)
		}
	}
}

func readBinding(o *Object, b Body, f *Facts) {
	f.Role = ClusterRole.Object("", b.Text("roleRef", "name"))
	if b.Text("roleRef", "kind") == Role.Kind {
		f.Role = Role.Object(o.ID.Namespace, f.Role.Name)
	}
	for _, subject := range b.Maps("subjects") {
		name := subject.Text("name")
		if subject.Text("kind") == ServiceAccount.Kind {
			name = UserName(ServiceAccount.Object(cmp.Or(subject.Text("namespace"), o.ID.Namespace), name))
		}
		f.Subjects = append(f.Subjects, name)
		switch {
		case strings.HasPrefix(name, "system:serviceaccount:"), strings.HasPrefix(name, "system:serviceaccounts:"):
			// The user name of one account, or the group of those in a namespace.
			parts := append(strings.Split(name, ":"), "")
			f.Accounts = append(f.Accounts, ServiceAccount.Object(parts[2], parts[3]))
		case name == "system:serviceaccounts", name == "system:authenticated":
			f.Accounts = append(f.Accounts, ServiceAccount.Object("", ""))
		}
	}
}

// Backend is a Service that the API server calls.
type Backend struct {
	// Service is the zero value for a webhook at a URL.
	Service ident.Object
	Rules   []Rule
	// FailsClosed is set if a request fails when the Service does not answer.
	FailsClosed bool
	// Conditional is set if a webhook has match conditions, which are not evaluated here.
	Conditional bool
	// Namespaces and Objects are a webhook's selectors. Nil selects everything.
	Namespaces, Objects labels.Selector
}

func serviceOf(reference Body) ident.Object {
	if reference == nil {
		return ident.Object{}
	}
	return Service.Object(reference.Text("namespace"), reference.Text("name"))
}

func readWebhooks(_ *Object, b Body, f *Facts) {
	for _, webhook := range b.Maps("webhooks") {
		rules := readRules(webhook, "operations")
		for i, rule := range webhook.Maps("rules") {
			if versions := rule.Texts("apiVersions"); webhook.Text("matchPolicy") == "Exact" && !slices.Contains(versions, "*") {
				rules[i].Versions = versions
			}
		}
		f.Backends = append(f.Backends, Backend{
			Service: serviceOf(webhook.Map("clientConfig", "service")), Rules: rules,
			FailsClosed: webhook.Text("failurePolicy") != "Ignore", Conditional: len(webhook.Maps("matchConditions")) > 0,
			Namespaces: webhook.Selector("namespaceSelector"), Objects: webhook.Selector("objectSelector"),
		})
	}
}

func readAPIService(_ *Object, b Body, f *Facts) {
	if reference := b.Map("spec", "service"); reference != nil {
		all := []string{"*"}
		rule := Rule{Groups: []string{b.Text("spec", "group")}, Resources: all, Verbs: all}
		f.Backends = []Backend{{Service: serviceOf(reference), Rules: []Rule{rule}, FailsClosed: true}}
	}
}

// UserName is the name under which a ServiceAccount logs in.
func UserName(account ident.Object) string {
	return "system:serviceaccount:" + account.Namespace + ":" + account.Name
}

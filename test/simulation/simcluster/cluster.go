// Package simcluster is a Kubernetes cluster in memory, for tests that run under testing/synctest.
// It serves kube.API, and runs what the controller manager, the kubelet and the stand-in controllers would.
// Everything takes simulated time, so a wrong order of deletes strands objects here as it does in a real cluster.
//
//	synctest.Test(t, func(t *testing.T) {
//		c := simcluster.New(t)
//		widget := simcluster.Custom("Widget.example.com")
//		c.Install("ops/operator", widget.Definition(), simcluster.Operator("operator", simcluster.May(widget.Kind)))
//		c.Install("shop/web", simcluster.Deployment("web"), widget.New("blue").Finalized("example.com/cleanup"))
//		c.Run(simcluster.Controller{Workload: "ops/operator", Kind: widget.Kind, Finalizer: "example.com/cleanup"})
//
//		e := engine.New(engine.Options{Connect: c.Connect})
//		...
//		c.AssertOrder("Widget.example.com/shop/blue", "Deployment.apps/ops/operator")
//	})
package simcluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// NodeName is the node that a new cluster has.
const NodeName = "node-1"

// Timing is how slow the cluster is.
type Timing struct {
	// Latency is how long a request takes, and WatchLag how late a watch tells of a change.
	Latency, WatchLag time.Duration
	// Reaction is how long the controllers take to notice a change.
	Reaction time.Duration
}

// Cluster is safe for concurrent use. Its methods may be called from stand-ins and faults, unless they wait.
type Cluster struct {
	t    testing.TB
	kick chan struct{}

	mu       sync.Mutex
	timing   Timing
	kinds    map[ident.Kind]*collection
	order    []ident.Kind
	objects  map[ident.Object]*Object
	gone     sets.Set[types.UID]
	version  int
	expired  int
	history  []Change
	requests []Request

	// group is the one through which the client has its access. Empty means that it needs no binding.
	group string

	faults   []Fault
	standIns []StandIn
	programs map[string]Program
	webhooks map[string]Webhook
	broken   sets.Set[string]
	warnings map[types.UID]string

	// began holds since when each condition has lasted, and asked the ones that the current pass has asked about.
	began, asked map[string]time.Time
	// due is when the next pass has something to do, if nothing changes before.
	due   time.Time
	dirty bool
}

// New starts a cluster with Kubernetes' own namespaces, one node and the Service default/kubernetes.
// Call it inside synctest.Test. It stops when the test ends.
func New(t testing.TB) *Cluster {
	c := &Cluster{
		t: t, kick: make(chan struct{}, 1),
		timing: Timing{Latency: 10 * time.Millisecond, WatchLag: 30 * time.Millisecond, Reaction: 100 * time.Millisecond},
		kinds:  map[ident.Kind]*collection{}, objects: map[ident.Object]*Object{}, gone: sets.New[types.UID](),
		programs: map[string]Program{}, webhooks: map[string]Webhook{}, broken: sets.New[string](), warnings: map[types.UID]string{},
		began: map[string]time.Time{}, asked: map[string]time.Time{},
	}
	for _, resource := range BuiltIn() {
		c.serve(resource)
	}
	for _, m := range (Manifests{
		Namespace("default"), Namespace("kube-system"), Node(NodeName),
		NewManifest(object.Service, "kubernetes").In("default").Labelled("component", "apiserver"),
	}) {
		_, err := c.Create("kube-apiserver", m)
		c.must(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.operate(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return c
}

// Connect gives the cluster's API. It fits engine.Options.
func (c *Cluster) Connect(context.Context) (kube.API, error) { return client{c}, nil }

// API is the cluster as a client sees it. Only requests through it are logged, delayed and subject to faults.
func (c *Cluster) API() kube.API { return client{c} }

// SetTiming changes how slow the cluster is.
func (c *Cluster) SetTiming(timing Timing) { c.change(func() { c.timing = timing }) }

// Run adds stand-in controllers.
func (c *Cluster) Run(standIns ...StandIn) {
	c.change(func() { c.standIns = append(c.standIns, standIns...) })
}

// Withdraw stops serving built-in kinds, as an older version of Kubernetes would not have them.
func (c *Cluster) Withdraw(kinds ...ident.Kind) {
	c.change(func() {
		for _, kind := range kinds {
			c.kinds[kind].served = false
		}
	})
}

// change alters the cluster's set-up, and has the controllers look again.
func (c *Cluster) change(alter func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	alter()
	c.wake()
}

// wake asks for a pass. The caller holds the lock.
func (c *Cluster) wake() {
	c.dirty = true
	select {
	case c.kick <- struct{}{}:
	default:
	}
}

// operate makes a pass soon after each change, and whenever a wait has ended.
func (c *Cluster) operate(ctx context.Context) {
	for {
		var due <-chan time.Time
		if at := locked(c, func() time.Time { return c.due }); !at.IsZero() {
			due = time.After(time.Until(at))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-c.kick:
			if !kube.Sleep(ctx, locked(c, func() time.Duration { return c.timing.Reaction })) {
				return
			}
		}
		c.pass()
	}
}

// pass lets every controller look at the whole cluster once.
func (c *Cluster) pass() {
	c.mu.Lock()
	c.dirty, c.due = false, time.Time{}
	c.began, c.asked = c.asked, map[string]time.Time{}
	standIns := c.standIns
	c.mu.Unlock()

	c.collectGarbage()
	c.tendDefinitions()
	c.tendNamespaces()
	c.tendWorkloads()
	c.tendPods()
	c.liftProtection()
	for _, standIn := range standIns {
		standIn.Act(c)
	}
}

// Lasted reports whether every pass for the last d has asked about this key.
func (c *Cluster) Lasted(key string, d time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	began, known := c.began[key]
	if !known {
		began = time.Now()
	}
	c.asked[key] = began
	end := began.Add(d)
	if !time.Now().Before(end) {
		return true
	}
	if c.due.IsZero() || end.Before(c.due) {
		c.due = end
	}
	return false
}

// Settle waits until no controller has anything more to do.
func (c *Cluster) Settle() {
	c.t.Helper()
	for deadline := time.Now().Add(time.Hour); time.Now().Before(deadline); {
		// The odd nanosecond keeps this from waking in the middle of a pass.
		time.Sleep(250*time.Millisecond + time.Nanosecond)
		if locked(c, func() bool { return !c.dirty && c.due.IsZero() }) {
			return
		}
	}
	c.t.Fatalf("the cluster does not settle; its last changes: %v", c.History()[len(c.History())-5:])
}

// Objects lists every object, in a stable order.
func (c *Cluster) Objects() []*Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]*Object, 0, len(c.objects))
	for _, kind := range c.order {
		all = append(all, c.kinds[kind].objects...)
	}
	return all
}

func locked[T any](c *Cluster, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

// plurals lists the built-in kinds that are served. A leading slash marks one at cluster scope.
var plurals = map[string]string{
	"APIService.apiregistration.k8s.io": "/apiservices", "CSIDriver.storage.k8s.io": "/csidrivers",
	"ClusterRole.rbac.authorization.k8s.io": "/clusterroles", "ClusterRoleBinding.rbac.authorization.k8s.io": "/clusterrolebindings",
	"ConfigMap": "configmaps", "CronJob.batch": "cronjobs", "CustomResourceDefinition.apiextensions.k8s.io": "/customresourcedefinitions",
	"DaemonSet.apps": "daemonsets", "Deployment.apps": "deployments", "Endpoints": "endpoints",
	"Ingress.networking.k8s.io": "ingresses", "IngressClass.networking.k8s.io": "/ingressclasses", "Job.batch": "jobs",
	"Lease.coordination.k8s.io": "leases", "Namespace": "/namespaces", "NetworkPolicy.networking.k8s.io": "networkpolicies",
	"Node": "/nodes", "PersistentVolume": "/persistentvolumes", "PersistentVolumeClaim": "persistentvolumeclaims", "Pod": "pods",
	"PodDisruptionBudget.policy": "poddisruptionbudgets", "ReplicaSet.apps": "replicasets",
	"Role.rbac.authorization.k8s.io": "roles", "RoleBinding.rbac.authorization.k8s.io": "rolebindings", "Secret": "secrets",
	"Service": "services", "ServiceAccount": "serviceaccounts", "StatefulSet.apps": "statefulsets",
	"StorageClass.storage.k8s.io": "/storageclasses", "VolumeAttachment.storage.k8s.io": "/volumeattachments",
	"ValidatingAdmissionPolicy.admissionregistration.k8s.io":        "/validatingadmissionpolicies",
	"ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io": "/validatingadmissionpolicybindings",
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":     "/mutatingwebhookconfigurations",
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io":   "/validatingwebhookconfigurations",
}

// BuiltIn lists the kinds that a new cluster serves.
func BuiltIn() (resources []object.Resource) {
	for _, kind := range slices.Sorted(maps.Keys(plurals)) {
		resources = append(resources, object.Resource{
			Kind: ident.ParseKind(kind), Version: "v1", Plural: plural(ident.ParseKind(kind)), Namespaced: plurals[kind][0] != '/',
		})
	}
	return resources
}

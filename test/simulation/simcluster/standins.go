package simcluster

import (
	"cmp"
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// World is a cluster as a stand-in sees it. Cluster is one, and a real API server can be another.
type World interface {
	Get(ident.Object) *Object
	All(ident.Kind) []*Object
	Resource(ident.Kind) (object.Resource, bool)
	Create(manager string, m Manifest) (*Object, error)
	Patch(ident.Object, M) error
	Delete(ident.Object) error
	// Lasted reports whether every pass for the last d has asked about this key. It is how a stand-in takes time.
	Lasted(key string, d time.Duration) bool
	Warn(o *Object, text string)
}

// StandIn does what a controller would. Act is called after every change, and must not wait.
// It can ignore a failed write, since it will be called again.
type StandIn interface{ Act(World) }

// Func is a stand-in written as a function.
type Func func(World)

// Act calls the function.
func (f Func) Act(w World) { f(w) }

// Once acts one time, as soon as a condition holds.
func Once(when func(World) bool, act func(World)) StandIn {
	done := false
	return Func(func(w World) {
		if !done && when(w) {
			done = true
			act(w)
		}
	})
}

// Controller removes a finalizer from deleted objects. It works only while a pod of its workload is ready,
// and that pod's ServiceAccount may update the object.
type Controller struct {
	// Workload is "namespace/name". Empty means a controller outside the cluster, which always works.
	Workload  string
	Kind      ident.Kind
	Finalizer string
	// Selects, if set, limits the objects that it serves.
	Selects func(*Object) bool
	// Adds has it put its finalizer on the live objects that it serves. Otherwise the test does that.
	Adds bool
	// Delay is how long the cleanup takes. The default is one second.
	Delay time.Duration
	// Cleanup, if set, is called at each pass until it gives no obstacle. An obstacle becomes a Warning event.
	Cleanup func(World, *Object) (obstacle string)
}

// Act serves each object of the kind.
func (c Controller) Act(w World) {
	for _, o := range w.All(c.Kind) {
		adding, removing := c.Adds && o.Live() && !o.Has(c.Finalizer), o.Terminating() && o.Has(c.Finalizer)
		if !adding && !removing || c.Selects != nil && !c.Selects(o) || !Can(w, c.Workload, "update", o.ID) {
			continue
		}
		if adding {
			setFinalizers(w, o, append(slices.Clone(o.Finalizers), c.Finalizer))
		} else if w.Lasted(c.Workload+c.Finalizer+string(o.UID), cmp.Or(c.Delay, time.Second)) {
			c.finalize(w, o)
		}
	}
}

func (c Controller) finalize(w World, o *Object) {
	if c.Cleanup != nil {
		if obstacle := c.Cleanup(w, o); obstacle != "" {
			w.Warn(o, "CleanupFailed: "+obstacle)
			return
		}
	}
	setFinalizers(w, o, without(o.Finalizers, c.Finalizer))
}

func setFinalizers(w World, o *Object, finalizers []string) {
	_ = w.Patch(o.ID, M{"metadata": M{"resourceVersion": o.ResourceVersion, "finalizers": finalizers}})
}

// Needing is a Cleanup that fails once any of these objects has gone.
func Needing(ids ...ident.Object) func(World, *Object) string {
	return func(w World, _ *Object) string {
		for _, id := range ids {
			if w.Get(id) == nil {
				return id.String() + " is missing"
			}
		}
		return ""
	}
}

// InUseBy is a Cleanup that waits for all of these objects to go.
func InUseBy(ids ...ident.Object) func(World, *Object) string {
	return func(w World, _ *Object) string {
		for _, id := range ids {
			if w.Get(id) != nil {
				return id.String() + " still uses it"
			}
		}
		return ""
	}
}

// Deleting is a Cleanup that deletes these objects and does not wait for them, as some operators do with claims.
func Deleting(ids ...ident.Object) func(World, *Object) string {
	return func(w World, _ *Object) string {
		for _, id := range ids {
			if w.Get(id).Live() && w.Delete(id) != nil {
				return id.String() + " cannot be deleted"
			}
		}
		return ""
	}
}

// Restorer puts objects back for as long as their parent asks for them, as an operator or a GitOps tool does.
type Restorer struct {
	// Workload is "namespace/name". Empty means a controller outside the cluster.
	Workload string
	// Parent, if set, has to be live. Paused, if set, says whether it has been told to stop.
	Parent ident.Object
	Paused func(parent *Object) bool
	// Objects are created in this order when they are missing. Owned gives them an owner reference to the parent.
	Objects Manifests
	Owned   bool
	// Manager is the field manager that writes them.
	Manager string
	// Delay is how long it takes to notice. The default is one second.
	Delay time.Duration
	// Lag is how long it carries on once its parent is paused or deleted, as a reconciliation that has begun does.
	Lag time.Duration
}

// Stopped reports whether it has noticed that its parent no longer asks for the objects.
func (r Restorer) Stopped(w World) bool {
	parent := w.Get(r.Parent)
	told := r.Parent.Name != "" && (!parent.Live() || r.Paused != nil && r.Paused(parent))
	return told && w.Lasted("stop restoring for "+r.Parent.Exact(), r.Lag)
}

// Act creates what is missing.
func (r Restorer) Act(w World) {
	parent := w.Get(r.Parent)
	if r.Stopped(w) || r.Owned && parent == nil {
		return
	}
	for _, m := range r.Objects {
		if id := m.ID(); w.Get(id) != nil || !Running(w, r.Workload) || !w.Lasted("restore "+id.Exact(), cmp.Or(r.Delay, time.Second)) {
			continue
		}
		if r.Owned {
			m = m.OwnedBy(parent)
		}
		_, _ = w.Create(cmp.Or(r.Manager, "operator"), m)
	}
}

// Running reports whether the workload "namespace/name" has a ready pod that has not been told to stop.
// The empty name stands for something outside the cluster, which always runs.
func Running(w World, workload string) bool { return workload == "" || readyPod(w, workload) != nil }

func readyPod(w World, workload string) *Object {
	for _, pod := range w.All(object.Pod) {
		if WorkloadOf(pod) == workload && serving(pod) {
			return pod
		}
	}
	return nil
}

// Can reports whether a workload is running, and RBAC lets it use a verb on an object.
func Can(w World, workload, verb string, id ident.Object) bool {
	if workload == "" {
		return true
	}
	pod := readyPod(w, workload)
	if pod == nil || w.Get(accountOf(pod)) == nil {
		return false
	}
	resource, _ := w.Resource(id.Kind)
	grants := func(rule object.Body) bool { return covers(rule, resource) && lists(rule.Texts("verbs"), verb) }
	for _, binding := range slices.Concat(w.All(object.ClusterRoleBinding), w.All(object.RoleBinding)) {
		if binding.Namespace != "" && binding.Namespace != id.Namespace || !binds(binding, accountOf(pod)) {
			continue
		}
		role := w.Get(object.ClusterRole.Object("", binding.Body.Text("roleRef", "name")))
		if binding.Body.Text("roleRef", "kind") == object.Role.Kind {
			role = w.Get(object.Role.Object(binding.Namespace, binding.Body.Text("roleRef", "name")))
		}
		if role != nil && slices.ContainsFunc(role.Body.Maps("rules"), grants) {
			return true
		}
	}
	return false
}

func binds(binding *Object, account ident.Object) bool {
	return slices.ContainsFunc(binding.Body.Maps("subjects"), func(subject object.Body) bool {
		return subject.Text("name") == account.Name && cmp.Or(subject.Text("namespace"), binding.Namespace) == account.Namespace
	})
}

// accountOf is the ServiceAccount of a pod, or of a workload's pods.
func accountOf(o *Object) ident.Object {
	return object.ServiceAccount.Object(o.Namespace, cmp.Or(o.Body.PodTemplate().Text("spec", "serviceAccountName"), "default"))
}

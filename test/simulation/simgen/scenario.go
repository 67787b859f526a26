// Package simgen makes up clusters from a seed, with the settings of a teardown. A scenario also holds the
// ground truth: who really installed each object, and what it really needs. It says nothing of what should happen.
package simgen

import (
	"slices"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/chartlist"
	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// PlantedValue is in every release's values and in its Secrets. No output may repeat it.
const PlantedValue = "planted-chart-value"

// Scenario is one cluster and one teardown. It can be built once.
type Scenario struct {
	Seed uint64
	// Settings have their defaults filled in.
	Settings  settings.Settings
	Overrides override.Set
	Declared  []chartlist.Entry
	// Manifests are the stack's own. CloudFormation deletes their objects after the teardown.
	Manifests []ident.Manifest
	// StackCreated is set if the teardown is the rollback of a first deploy, on a cluster that outlives it.
	StackCreated time.Time

	// Releases are in the order in which they were installed.
	Releases    []*Release
	Controllers []*Controller
	// Facts has an entry for each object that the generator made. Those that Kubernetes made from them have none.
	Facts map[ident.Object]*Fact
	// Trouble lists the faults for which a teardown may fail even if some order of deletes would succeed.
	Trouble []string
	// Hidden lists the kinds that the client may not read, from before its preview.
	Hidden []ident.Kind
	// Features names what the cluster has, for people.
	Features []string

	objects   []placed
	adoptions [][2]ident.Object
	standIns  []sim.StandIn
	// arrivals are the stand-ins that add objects while the teardown runs.
	arrivals []sim.StandIn
	// before and after are what only a simulated cluster can be told, before it is filled and once it has settled.
	before, after []func(*sim.Cluster)
	// faults begin with the teardown.
	faults []sim.Fault
}

// Release is the truth about a Helm release.
type Release struct {
	ID ident.Release
	// Main is its first Deployment, if it has one.
	Main ident.Object
	// Network is set for the cluster's network plugin.
	Network bool
	// SyncInterval is set for an external-dns that deletes records.
	SyncInterval time.Duration
	// Provides is set if it holds something that objects outside it may need.
	Provides bool
	// Guarded is set if its pre-delete hook fails.
	Guarded bool
	// RecordsLost is set if only annotations are left of it.
	RecordsLost bool
	// PreDelete are its pre-delete hooks that have yet to pass, in order.
	PreDelete sim.Manifests

	namespace string
	revisions []sim.Release
	// newest is the revision that is still being written.
	newest sim.Release
}

// Fact is the truth about an object.
type Fact struct {
	// Release installed it. Record and Hook are set for what is that release's without being in its manifest.
	Release      ident.Release
	Record, Hook bool
	// AnnotatedFor is the release whose annotations an operator copied to it, in a namespace of that release.
	AnnotatedFor ident.Release
	// Kept is set if it has the resource policy, live or in the manifest.
	Kept bool
	// EKS is set for a part of an add-on.
	EKS bool
	// Old is set if it was there before the stack was created.
	Old bool
	// GivesAccess is set if the teardown could do nothing without it.
	GivesAccess bool
	// Data is set for a snapshot or outside infrastructure.
	Data         bool
	LoadBalancer bool
	// HostName is set if external-dns would delete a record for it.
	HostName bool
	// Protected is set for a load balancer with deletion protection.
	Protected bool
	// Late is set if it arrives while the teardown runs.
	Late bool

	// Names lists what it names, and cannot go without. HeldBy must be gone before it can go.
	Names, HeldBy []ident.Object
	// ConvertedBy is the Service and the workload without which it cannot be read.
	ConvertedBy []ident.Object
	// Reaches is a workload that its finalizer calls. Nothing in the cluster shows that.
	Reaches ident.Object
	// Follows is the object whose controller deletes this one, although no owner reference says so.
	Follows ident.Object
	// ErasedWith is the resource whose operator deletes this claim unasked.
	ErasedWith ident.Object
	// LivesOn is the claim from whose volume its finalizer erases something.
	LivesOn ident.Object
	// Calls is the Service of a webhook configuration. The workload behind it has the same name.
	Calls ident.Object
	// Installs is the release that a GitOps object keeps installed, and Deploys the other objects.
	Installs ident.Release
	Deploys  []ident.Object
	// Detach is the patch after which a GitOps object can be deleted alone.
	Detach sim.M
	// RemovedByHookOf is the release whose pre-delete hook deletes it.
	RemovedByHookOf ident.Release
}

// Controller is the truth about something that objects cannot go without.
type Controller struct {
	Kind ident.Kind
	// Finalizer is empty if every object of the kind needs it.
	Finalizer string
	// Driver is the name of a CSI driver, and Plugin the workload that unmounts its volumes.
	Driver string
	Plugin ident.Object
	// Support is its workload and then its RBAC objects. It is empty for a controller outside the cluster.
	Support []ident.Object
	// Namespace is the only one in which RBAC lets it work, if there is such a one.
	Namespace string
	// Instance, if set, is the value of InstanceLabel on the objects that it serves. Its permissions do not show that.
	Instance string
	// Known is set if the documentation lists its finalizer, so that it needs nothing unseen.
	Known bool
	// Wildcard is set if it may do anything, and Obscure if nothing else ties it to the API group.
	Wildcard, Obscure bool
}

// InstanceLabel shares the objects of one kind between rival controllers.
const InstanceLabel = "example.test/instance"

// CouldServe reports whether the controller has the permissions to serve an object that carries its finalizer.
func (c *Controller) CouldServe(o *sim.Object) bool {
	return o.ID.Kind == c.Kind && (c.Finalizer == "" || o.Has(c.Finalizer)) && (c.Namespace == "" || c.Namespace == o.Namespace)
}

// Serves reports whether it really does.
func (c *Controller) Serves(o *sim.Object) bool { return c.CouldServe(o) && c.selects(o) }

func (c *Controller) selects(o *sim.Object) bool {
	return c.Instance == "" || o.Labels[InstanceLabel] == c.Instance
}

// workload names the controller's workload as the stand-ins do.
func (c *Controller) workload() string {
	if len(c.Support) == 0 {
		return ""
	}
	return c.Support[0].Path()
}

// Release finds a release by its id.
func (s *Scenario) Release(id ident.Release) *Release {
	if i := slices.IndexFunc(s.Releases, func(r *Release) bool { return r.ID == id }); i >= 0 {
		return s.Releases[i]
	}
	return nil
}

// releaseTimeout is far more than any healthy generated release needs.
const releaseTimeout = 3 * time.Minute

// Package controllers is all that is known about particular controllers, apart from the general rules.
// It calls nothing.
//
// A comment at each entry says where its finalizers, kinds, images and charts were read.
// Unless it says more, what the controller does with them was not checked.
package controllers

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Role puts a controller late in the order although nothing carries its finalizer. Later roles go later.
type Role int

// The roles.
const (
	Ordinary Role = iota
	// ServesPods is for what other releases' pods and hooks need in order to start, such as a scheduler.
	ServesPods
	// DNSSync removes DNS records only when it next syncs.
	DNSSync
	Autoscaler
	ClusterDNS
	Network
)

// Effect is what deleting an object does while its controller runs. Of two effects the later one counts.
type Effect int

// The effects.
const (
	Unknown Effect = iota
	Harmless
	// Inside erases something on the volume of another resource, as a KafkaTopic does in its Kafka.
	Inside
	// Outside destroys something outside the cluster.
	Outside
	// Stored is for a volume, a snapshot or a backup, whether it has a finalizer or not.
	Stored
)

// DestroysData reports whether the effect is known to be a loss.
func (e Effect) DestroysData() bool { return e >= Inside }

// Controller is one entry of the table. In its patterns "*" stands for any text, and a kind is "Kind.group".
type Controller struct {
	Name string
	// Images are ends of repositories, and Charts are chart names. Either recognises a workload.
	Images, Charts []string
	// Namespace, if set, is the only one in which it counts.
	Namespace string
	Role      Role
	// External is set if AWS can run it outside the cluster, so that having no pod is no sign of trouble.
	External bool
	// Classes are its controller names in IngressClass and GatewayClass, and its loadBalancerClass.
	Classes []string
	// Drivers are patterns for the CSI drivers that it runs.
	Drivers []string
	// UninstallerWipes is set if its chart's pre-delete hook destroys every volume of those drivers, whatever its reclaim policy.
	UninstallerWipes bool
	// Cleanups says which objects it has to let go. The first that matches a finalizer counts.
	Cleanups []Cleanup
	// StoredIn is a pattern for the kinds on whose volumes its objects of the effect Inside are stored.
	StoredIn string
	// LeaveData gives the merge patch after which deleting such an object erases nothing. It is nil if none is known.
	LeaveData func(*object.Object) object.Body
	// Kinds says what deleting an object does, whichever finalizers it has. The first that matches counts.
	Kinds []KindEffect
	// Deployers are its kinds that put back what is deleted.
	Deployers []Deployer
	// Made reports whether a workload that runs it has made an object that has no owner reference.
	Made func(workload, o *object.Object) bool
	// Read adds to an object's facts what only this controller's entry knows how to read.
	// It is called for every custom resource, so it decodes the body only for its own kinds.
	Read func(*object.Object, *object.Raw)
}

// Cleanup says which objects cannot go without a controller.
type Cleanup struct {
	// Kind is a pattern. Empty means any kind.
	Kind string
	// Finalizer is a pattern. Empty means every object of the kind, with or without a finalizer.
	Finalizer string
	// Stage orders a controller's objects: each stage is gone before the next is deleted.
	Stage  int
	Effect Effect
	// LoadBalancer is set for what stands for a load balancer or a part of one. Kind must then name a single kind.
	LoadBalancer bool
	// DeletesClaims is set if the controller also deletes claims in that namespace which the object does not own.
	DeletesClaims bool
	// Delegated is set if the work is left to a workload that the controller runs for a resource, as it is to a Crossplane provider.
	Delegated bool
	// Idle is set for a finalizer that guards nothing, and that its controller may never get round to removing.
	// On a deployer that holds only once it has been detached.
	Idle bool
	// Follows is set for what the controller removes by itself once another object has gone.
	// If that one is no owner, the entry's Read has to set ManagedBy. The object would otherwise seem to stay, and keep all that it names.
	Follows bool
}

// KindEffect gives the kinds that match a pattern an effect.
type KindEffect struct {
	Kind   string
	Effect Effect
}

// Table lists the known controllers.
var Table = slices.Concat(
	loadBalancers, storage, flux, networks, podServers, harmless, databases, destructive,
	[]*Controller{AutoMode, Karpenter, externalDNS, argoCD, crossplane, kro, kueue, vcluster},
)

// Digest reads an object from its JSON: the general facts, and those that the table adds.
func Digest(kind ident.Kind, raw *object.Raw) *object.Object {
	o := object.New(kind, raw)
	if !o.Custom() && !o.Is(object.LongRunning...) {
		return o
	}
	for _, c := range Table {
		if c.Read != nil {
			c.Read(o, raw)
		}
	}
	return o
}

// Package controllers is all that is known about particular controllers, apart from the general rules.
// It calls nothing.
//
// No real controller runs in the tests. A comment at each entry says where its finalizers, kinds, images and charts
// were read. Unless it says more, what the controller does with them was not checked.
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
	// Unknown leaves it to the controller's permissions to say whether the object is data.
	Unknown Effect = iota
	Harmless
	// Outside destroys something outside the cluster, or inside a database. It takes a finalizer to do that.
	Outside
	// Stored is for a volume, a snapshot or a backup, whether it has a finalizer or not.
	Stored
	// DeletesClaims is for an object whose operator deletes claims that the object does not own.
	DeletesClaims
)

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
	// Needs says which objects it has to let go. The first that matches a finalizer counts.
	Needs []Need
	// Kinds says what deleting an object does, whichever finalizers it has. The first that matches counts.
	Kinds []KindEffect
	// Deployers are its kinds that put back what is deleted.
	Deployers []Deployer
	// Read adds to an object's facts what only this controller's entry knows how to read.
	Read func(*object.Object, object.Body)
}

// Need says which objects cannot go without a controller.
type Need struct {
	// Kind is a pattern. Empty means any kind.
	Kind string
	// Finalizer is a pattern. Empty means every object of the kind, with or without a finalizer.
	Finalizer string
	// Stage orders a controller's objects: each stage is gone before the next is deleted.
	Stage  int
	Effect Effect
	// LoadBalancer is set for what stands for a load balancer or a part of one. Kind must then name a single kind.
	LoadBalancer bool
	// Follows is set for what the controller removes by itself once another object has gone.
	// FollowsIfLabelled limits that to objects with one of these labels.
	Follows           bool
	FollowsIfLabelled []string
}

// KindEffect gives the kinds that match a pattern an effect.
type KindEffect struct {
	Kind   string
	Effect Effect
}

// Table lists the known controllers.
var Table = slices.Concat(
	loadBalancers, storage, flux, networks, harmless, destructive,
	[]*Controller{Karpenter, externalDNS, argoCD, crossplane, kro, kueue},
)

// Digest reads an object from its JSON: the general facts, and those that the table adds.
func Digest(kind ident.Kind, raw *object.Raw) *object.Object {
	o := object.New(kind, raw)
	if !o.Custom() && !o.Is(object.LongRunning...) {
		return o
	}
	body := raw.Body(kind == snapshotContent || kind == argoApplication)
	for _, c := range Table {
		if c.Read != nil {
			c.Read(o, body)
		}
	}
	return o
}

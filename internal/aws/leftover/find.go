package leftover

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// Search says whose resources to find, and at which point of the cluster's deletion.
type Search struct {
	Cluster
	// Gone is set once EKS says that the cluster is not found. Only then is the cluster's own security group a leftover.
	Gone bool
	// Running is set if the cluster is to go on running, and so to go on writing to its log groups.
	Running bool
	// VPCGoes is set if the stack deletes Cluster.VPC. Only then do GuardDuty's and Global Accelerator's remains count.
	VPCGoes bool
	// Zones lists the hosted zones that the stack deletes. DNS records are looked for in those, and with EveryZone in the whole account.
	Zones     []string
	EveryZone bool
	// SpareInUse holds a load balancer that is protected, or has a healthy target outside the cluster. Whoever may delete one sets it.
	SpareInUse bool
	// Held names the Kubernetes objects that stay, as Resource.For does, and the ids of volumes and snapshots that they use.
	Held []string
	// HeldNodePools names the NodePools that stay.
	HeldNodePools []string
	// Since, unless it is zero, holds the data that was created before then. An earlier cluster of the same name may have left it.
	Since time.Time
	// Stack lists the id of the stack that deletes the cluster and the physical ids of its resources, if it is known.
	Stack []string
}

// Listing is one look at the account.
type Listing struct {
	// Resources is in the order in which they could be deleted.
	Resources []Resource
	// Unchecked has a note for each kind that could not be listed.
	Unchecked []report.Note
	unread    []Kind
}

// Find lists the cluster's resources of the given kinds. It changes nothing.
//
// Whether a serving or network resource is in use depends on the other kinds of those classes, so if one of them
// cannot be listed, nothing is. Any other kind that cannot be listed gets a note.
func (a *Account) Find(ctx context.Context, search Search, kinds ...Kind) (Listing, error) {
	// Everything is found by the cluster's name, so an empty one or a wildcard must go no further.
	if err := errors.Join(awsname.CheckClusterName(search.Name), awsname.CheckRegion(a.region)); err != nil {
		return Listing{}, err
	}
	f := &finder{Account: a, Search: search, kinds: kinds, now: time.Now(), inUse: map[string]string{}, holders: map[string]string{}}
	var listing Listing
	for _, e := range table {
		if !slices.Contains(kinds, e.kind) || search.Gone && e.class == Attached {
			continue
		}
		first := len(f.found)
		err := e.find(f, ctx)
		switch {
		case err == nil:
			slices.SortFunc(f.found[first:], func(a, b Resource) int { return cmp.Compare(a.ID, b.ID) })
		case e.class == Serving, e.class == Network:
			return Listing{}, err
		default:
			f.found = f.found[:first]
			text := awsx.CouldNot("look for any "+string(e.kind)+" of the cluster", err).Detail
			listing.Unchecked = append(listing.Unchecked, report.Note{Kind: report.Unchecked, Text: text})
			listing.unread = append(listing.unread, e.kind)
		}
	}
	listing.Resources = f.found
	return listing, nil
}

// finder takes one look. Whatever a server-side filter returns, it judges each resource by its own tags.
type finder struct {
	*Account
	Search
	kinds []Kind
	now   time.Time
	found []Resource
	// inUse says, for each id that something which stays depends on, what that thing is.
	inUse map[string]string
	// holders gives the id of each load balancer and endpoint by the description of its network interfaces.
	holders map[string]string

	// These listings serve more than one kind, and are read once.
	listedGroups  *groupListing
	listedTargets *targetListing
	listedNodes   []ec2types.Instance
}

// add records a resource of the cluster. If it stays, so does what it uses.
func (f *finder) add(r Resource) {
	if user, used := f.inUse[r.ID]; used {
		r.Held, r.HeldBy = true, user
	}
	f.found = append(f.found, r)
	if r.Held {
		f.keep(string(r.Kind)+" "+r.ID, r.uses...)
	}
}

// keep notes that something which stays uses these ids.
func (f *finder) keep(user string, ids ...string) {
	for _, id := range ids {
		f.inUse[id] = cmp.Or(f.inUse[id], user)
	}
}

// judge adds a resource if it is the cluster's, and otherwise keeps what it uses.
func (f *finder) judge(r Resource, ours bool) {
	elsewhere := f.VPC != "" && r.VPC != "" && r.VPC != f.VPC
	if ours && !elsewhere {
		f.add(r)
	} else {
		f.keep(string(r.Kind)+" "+r.ID, r.uses...)
	}
}

// madeFor describes a resource that a controller made for a Kubernetes object, which holds it if it stays.
func (f *finder) madeFor(kind Kind, id, object string) Resource {
	r := Resource{Kind: kind, ID: id, For: object, origin: "of " + cmp.Or(object, "the load balancer controller")}
	if object != "" && slices.Contains(f.Held, object) {
		r.Held, r.HeldBy = true, object
	}
	return r
}

func (f *finder) byID(id string) *Resource {
	i := slices.IndexFunc(f.found, func(r Resource) bool { return r.ID == id })
	if i < 0 {
		return nil
	}
	return &f.found[i]
}

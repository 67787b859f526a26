package policy

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Code is the kind of a reason. Code branches on it, and never on the wording.
type Code string

// The reasons to keep an object. They are worded to follow "It is".
var (
	Excluded           = define("Excluded", "part of release {detail}, which is excluded")
	Skipped            = define("Skipped", "part of release {detail}, which an override skips")
	RetainedByStack    = define("RetainedByStack", "part of {detail}, which the stack retains")
	OlderThanStack     = define("OlderThanStack", "part of release {detail}, which is older than the stack")
	PredatesStack      = define("PredatesStack", "in no release, and older than the stack")
	NotSelected        = define("NotSelected", "part of release {detail}, which stays")
	ClusterService     = define("ClusterService", "part of release {detail}, which goes with the cluster")
	ResourcePolicy     = define("ResourcePolicy", "kept by "+object.PolicyAnnotation)
	KeptKind           = define("KeptKind", "of a kind that the KeepKinds setting keeps")
	PartOfCluster      = define("PartOfCluster", "{detail}")
	OwnAccess          = define("OwnAccess", "what gives this teardown its own access")
	Data               = define("Data", "data, which the Data setting keeps; to have it deleted, add {detail} to DeleteKinds")
	UnknownFinalizer   = define("UnknownFinalizer", "possibly data, since it is in no manifest and has an unknown finalizer; to have it deleted, add {detail} to DeleteKinds")
	OtherController    = define("OtherController", "in no release, and may belong to {detail}, which stays")
	EnclosesUndeclared = define("EnclosesUndeclared", "not empty: deleting it would also delete {object}, which is in no release")
	Unseen             = define("Unseen", "kept, since {detail} cannot be listed and may have to stay")
	Promised           = define("Promised", "kept, as this teardown's plan said")
	OwnsKept           = define("OwnsKept", "the owner of {object}, which stays")
	DeletesKept        = define("DeletesKept", "a resource whose controller would delete {object} with it, which stays")
	EnclosesKept       = define("EnclosesKept", "not empty: deleting it would also delete {object}, which stays")
	InUse              = define("InUse", "used by {object}, which stays")
	Bound              = define("Bound", "bound to {object}, which stays")
	OutlivesClaim      = define("OutlivesClaim", "the data of {detail}, which could not be kept itself")
	NeededByKept       = define("NeededByKept", "needed by {object}, which stays")
	BehindData         = define("BehindData", "part of the storage system or the provider behind {object}, which stays")
	LeftRunning        = define("LeftRunning", "left running, since {object} stays and {detail}")
	UsesData           = define("UsesData", "a user of {object}, which stays")
	StoredOnKept       = define("StoredOnKept", "stored on the volume of {object}, which stays")
)

// The reasons to delete an object, or to wait for it.
var (
	InManifest       = define("InManifest", "it is in the release's manifest{detail}")
	InStack          = define("InStack", "the stack applied it, and would delete it next")
	Annotated        = define("Annotated", "it is in no record, but Helm annotated it for the release")
	Record           = define("Record", "it is a record of the release")
	SpentHook        = define("SpentHook", "one of the release's hooks made it")
	MadeByRelease    = define("MadeByRelease", "{detail}")
	LoadBalancer     = define("LoadBalancer", "its load balancer would block the deletion of the VPC")
	HostName         = define("HostName", "external-dns would otherwise keep its DNS records")
	Capacity         = define("Capacity", "Karpenter's instances would outlive the cluster")
	Evicted          = define("Evicted", "the last drain evicts the pods that it calls, after which it would fail other requests")
	Deploys          = define("Deploys", "it would re-create what is deleted; its controller is kept from removing anything")
	Stray            = define("Stray", "{detail}")
	Registration     = define("Registration", "it is in no manifest, and calls only Services that go")
	HoldsClaim       = define("HoldsClaim", "it is in no release, and its pods hold {object}")
	GoesWithOwner    = define("GoesWithOwner", "it {detail} {object}")
	GoesWithHolder   = define("GoesWithHolder", "it goes with {object}")
	OwnerGone        = define("OwnerGone", "its owner has gone")
	AlreadyDeleting  = define("AlreadyDeleting", "it is already being deleted")
	FollowsItsObject = define("FollowsItsObject", "its controller is about to remove it")
)

var wording = map[Code]string{}

// define gives a code its text. {object} stands for Reason.About, and {detail} for Reason.Detail.
func define(code Code, text string) Code {
	wording[code] = text
	return code
}

// Reason says why a decision was made.
type Reason struct {
	Code   Code
	About  *object.Object
	Detail string
	// Inherited is set if an object is kept only because its owner is. The rest is then the owner's reason.
	Inherited bool
}

func (r Reason) String() string {
	text := wording[r.Code]
	if r.About != nil {
		text = strings.Replace(text, "{object}", r.About.ID.String(), 1)
	}
	if r.Inherited && (r.About != nil || r.Code.Is(ResourcePolicy, KeptKind)) { // the other reasons hold for a dependent too
		text = "kept with its owner, which is " + text
	}
	return strings.Replace(text, "{detail}", r.Detail, 1)
}

// Is reports whether the code is any of some others.
func (c Code) Is(codes ...Code) bool { return slices.Contains(codes, c) }

// byUser reports whether the user chose to keep the object.
func (c Code) byUser() bool {
	return c.Is(Excluded, Skipped, RetainedByStack, OlderThanStack, PredatesStack, ResourcePolicy, KeptKind)
}

// outOfScope reports whether the object is somebody else's, so that a teardown must not even change it.
func (c Code) outOfScope() bool {
	return c.Is(Excluded, Skipped, OlderThanStack, PredatesStack, NotSelected)
}

// mayLapse reports whether the reason rests on another object, which may go during the run although this one has to stay.
func (c Code) mayLapse() bool { return c.Is(InUse, EnclosesUndeclared, StoredOnKept, OutlivesClaim) }

package policy

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Code is the kind of a reason. Code branches on it, and never on the wording.
type Code string

// The reasons to keep an object.
const (
	Excluded         Code = "Excluded"
	Skipped          Code = "Skipped"
	Retained         Code = "Retained"
	OlderThanStack   Code = "OlderThanStack"
	PredatesStack    Code = "PredatesStack"
	NotSelected      Code = "NotSelected"
	ClusterService   Code = "ClusterService"
	ResourcePolicy   Code = "ResourcePolicy"
	KeptKind         Code = "KeptKind"
	Protected        Code = "Protected"
	OwnAccess        Code = "OwnAccess"
	Data             Code = "Data"
	UnknownFinalizer Code = "UnknownFinalizer"
	OtherController  Code = "OtherController"
	HoldsStray       Code = "HoldsStray"
	Unseen           Code = "Unseen"
	KeptEarlier      Code = "KeptEarlier"
	OwnsKept         Code = "OwnsKept"
	DeletesKept      Code = "DeletesKept"
	HoldsKept        Code = "HoldsKept"
	InUse            Code = "InUse"
	Bound            Code = "Bound"
	OutlivesClaim    Code = "OutlivesClaim"
	NeededByKept     Code = "NeededByKept"
	LeftRunning      Code = "LeftRunning"
	UsesData         Code = "UsesData"
	StoredOnKept     Code = "StoredOnKept"
)

// The reasons to delete an object, or to wait for it.
const (
	InManifest       Code = "InManifest"
	InStack          Code = "InStack"
	Annotated        Code = "Annotated"
	Record           Code = "Record"
	SpentHook        Code = "SpentHook"
	MadeByRelease    Code = "MadeByRelease"
	LoadBalancer     Code = "LoadBalancer"
	HostName         Code = "HostName"
	Capacity         Code = "Capacity"
	Evicted          Code = "Evicted"
	Deploys          Code = "Deploys"
	Stray            Code = "Stray"
	Registration     Code = "Registration"
	HoldsClaim       Code = "HoldsClaim"
	GoesWithOwner    Code = "GoesWithOwner"
	GoesWithHolder   Code = "GoesWithHolder"
	OwnerGone        Code = "OwnerGone"
	AlreadyDeleting  Code = "AlreadyDeleting"
	FollowsItsObject Code = "FollowsItsObject"
)

// wording has each code's text. {object} stands for Reason.About, and {detail} for Reason.Detail.
// A reason to keep is worded to follow "It is".
var wording = map[Code]string{
	Excluded:         "part of release {detail}, which is excluded",
	Skipped:          "part of release {detail}, which an override skips",
	Retained:         "part of {detail}, which the stack retains",
	OlderThanStack:   "part of release {detail}, which is older than the stack",
	PredatesStack:    "in no release, and older than the stack",
	NotSelected:      "part of release {detail}, which stays",
	ClusterService:   "part of release {detail}, which goes with the cluster",
	ResourcePolicy:   "kept by " + object.PolicyAnnotation,
	KeptKind:         "of a kind that the KeepKinds setting keeps",
	Protected:        "{detail}",
	OwnAccess:        "what gives this teardown its own access",
	Data:             "data, which the Data setting keeps; to have it deleted, add {detail} to DeleteKinds",
	UnknownFinalizer: "possibly data, since it is in no manifest and has an unknown finalizer; to have it deleted, add {detail} to DeleteKinds",
	OtherController:  "in no release, and may belong to {detail}, which stays",
	HoldsStray:       "not empty: deleting it would also delete {object}, which is in no release",
	Unseen:           "kept, since {detail} cannot be listed and may have to stay",
	KeptEarlier:      "kept, as this teardown's plan said",
	OwnsKept:         "the owner of {object}, which stays",
	DeletesKept:      "a resource whose controller would delete {object} with it, which stays",
	HoldsKept:        "not empty: deleting it would also delete {object}, which stays",
	InUse:            "used by {object}, which stays",
	Bound:            "bound to {object}, which stays",
	OutlivesClaim:    "the data of {object}, which goes with the stack's Namespace",
	NeededByKept:     "needed by {object}, which stays",
	LeftRunning:      "left running, since {object} stays and {detail}",
	UsesData:         "a user of {object}, which stays",
	StoredOnKept:     "stored on the volume of {object}, which stays",

	InManifest:       "it is in the release's manifest",
	InStack:          "the stack applied it, and would delete it next",
	Annotated:        "it is in no record, but Helm annotated it for the release",
	Record:           "it is a record of the release",
	SpentHook:        "one of the release's hooks made it",
	MadeByRelease:    "{detail}",
	LoadBalancer:     "its load balancer would block the deletion of the VPC",
	HostName:         "external-dns would otherwise keep its DNS records",
	Capacity:         "Karpenter's instances would outlive the cluster",
	Evicted:          "the last drain evicts the pods that it calls, after which it would fail other requests",
	Deploys:          "it would re-create what is deleted; its controller is kept from removing anything",
	Stray:            "{detail}",
	Registration:     "it is in no manifest, and calls only Services that go",
	HoldsClaim:       "it is in no release, and its pods hold {object}",
	GoesWithOwner:    "it {detail} {object}",
	GoesWithHolder:   "it goes with {object}",
	OwnerGone:        "its owner has gone",
	AlreadyDeleting:  "it is already being deleted",
	FollowsItsObject: "its controller is about to remove it",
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
	if r.About != nil && r.Inherited {
		text = "kept with its owner, which is " + text
	}
	return strings.Replace(text, "{detail}", r.Detail, 1)
}

// ByUser reports whether the user chose to keep the object.
func (r Reason) ByUser() bool {
	return slices.Contains([]Code{Excluded, Skipped, Retained, OlderThanStack, PredatesStack, ResourcePolicy, KeptKind}, r.Code)
}

// outOfScope reports whether the object is somebody else's, so that a teardown must not even change it.
func (r Reason) outOfScope() bool {
	return slices.Contains([]Code{Excluded, Skipped, OlderThanStack, PredatesStack, NotSelected}, r.Code)
}

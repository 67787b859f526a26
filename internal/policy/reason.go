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
	Excluded        Code = "Excluded"
	Skipped         Code = "Skipped"
	OlderThanStack  Code = "OlderThanStack"
	PredatesStack   Code = "PredatesStack"
	NotSelected     Code = "NotSelected"
	ClusterService  Code = "ClusterService"
	ResourcePolicy  Code = "ResourcePolicy"
	KeptKind        Code = "KeptKind"
	Protected       Code = "Protected"
	Data            Code = "Data"
	PossiblyData    Code = "PossiblyData"
	OwnsKept        Code = "OwnsKept"
	DeploysKept     Code = "DeploysKept"
	DeletesKept     Code = "DeletesKept"
	UsesData        Code = "UsesData"
	InUse           Code = "InUse"
	Bound           Code = "Bound"
	HoldsKept       Code = "HoldsKept"
	HoldsStray      Code = "HoldsStray"
	NeededByKept    Code = "NeededByKept"
	RivalController Code = "RivalController"
	KeptEarlier     Code = "KeptEarlier"
	Unlistable      Code = "Unlistable"
	OwnerUnseen     Code = "OwnerUnseen"
	KeptWithOwner   Code = "KeptWithOwner"
)

// The reasons to delete an object, or to wait for it.
const (
	InManifest       Code = "InManifest"
	Annotated        Code = "Annotated"
	Record           Code = "Record"
	SpentHook        Code = "SpentHook"
	MadeByRelease    Code = "MadeByRelease"
	Registration     Code = "Registration"
	Deploys          Code = "Deploys"
	Stray            Code = "Stray"
	LoadBalancer     Code = "LoadBalancer"
	HoldsClaim       Code = "HoldsClaim"
	HoldsFinalizer   Code = "HoldsFinalizer"
	StallsDrain      Code = "StallsDrain"
	GoesWithOwner    Code = "GoesWithOwner"
	GoesWithHolder   Code = "GoesWithHolder"
	OwnerGone        Code = "OwnerGone"
	AlreadyDeleting  Code = "AlreadyDeleting"
	FollowsItsObject Code = "FollowsItsObject"
)

// wording has each code's text. {object} stands for Reason.About, and {detail} for Reason.Detail.
// A reason to keep is worded to follow "It is".
var wording = map[Code]string{
	Excluded:        "part of release {detail}, which is excluded",
	Skipped:         "part of release {detail}, which an override skips",
	OlderThanStack:  "part of release {detail}, which is older than the stack",
	PredatesStack:   "in no release, and older than the stack",
	NotSelected:     "part of release {detail}, which stays",
	ClusterService:  "part of release {detail}, which goes with the cluster",
	ResourcePolicy:  "kept by " + object.PolicyAnnotation,
	KeptKind:        "of a kind that the KeepKinds setting keeps",
	Protected:       "{detail}",
	Data:            "data, which the Data setting keeps; to have it deleted, add {detail} to DeleteKinds",
	PossiblyData:    "possibly data, since {detail} to DeleteKinds",
	OwnsKept:        "the owner of {object}, which stays",
	DeploysKept:     "the source of {object}, which stays and which its controller would delete with it",
	DeletesKept:     "a resource whose controller would delete {object} with it, which stays",
	UsesData:        "a user of {object}, which stays",
	InUse:           "used by {object}, which stays",
	Bound:           "bound to {object}, which stays",
	HoldsKept:       "not empty: deleting it would also delete {object}, which stays",
	HoldsStray:      "not empty: deleting it would also delete {object}, which is in no release",
	NeededByKept:    "needed by {object}, which stays",
	RivalController: "in no release, and may as well belong to {detail}, which stays",
	KeptEarlier:     "kept, as this teardown's plan said",
	Unlistable:      "kept, since its objects can no longer be listed and some may have to stay",
	OwnerUnseen:     "kept, since its owner cannot be listed and may have to stay",
	KeptWithOwner:   "kept with its owner, which can no longer be listed",

	InManifest:       "it is in the release's manifest",
	Annotated:        "it is in no record, but Helm annotated it for the release",
	Record:           "it is a record of the release",
	SpentHook:        "one of the release's hooks made it",
	MadeByRelease:    "{detail}",
	Registration:     "it is in no manifest, and calls only Services that go",
	Deploys:          "it would re-create what is deleted; what it deployed is left in place",
	Stray:            "{detail}",
	LoadBalancer:     "its load balancer would block the deletion of the VPC",
	HoldsClaim:       "it is in no release, and its pods hold {object}",
	HoldsFinalizer:   "it is in no release, and {object} cannot go while it is there",
	StallsDrain:      "it would stall the drain of the last nodes",
	GoesWithOwner:    "it is owned by {object}",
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

// ByUser reports whether the user chose to keep the object. Only such a load balancer may outlive a whole cluster's teardown.
func (r Reason) ByUser() bool {
	return slices.Contains([]Code{Excluded, Skipped, OlderThanStack, PredatesStack, ResourcePolicy, KeptKind, KeptWithOwner}, r.Code)
}

// Fragile reports whether the reason rests on things that the teardown itself removes, such as a controller's
// permissions. The run has to remember such a decision, or it would be overturned halfway.
func (r Reason) Fragile() bool {
	fragile := []Code{PossiblyData, OwnsKept, DeploysKept, DeletesKept, UsesData, InUse, HoldsKept, HoldsStray, NeededByKept, RivalController, KeptEarlier}
	return !r.Inherited && slices.Contains(fragile, r.Code)
}

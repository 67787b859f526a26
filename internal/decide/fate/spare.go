package fate

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/cluster/controllers"
	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/cluster/release"
	"github.com/helmteardown/helm-teardown/internal/cluster/snapshot"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
	"github.com/helmteardown/helm-teardown/internal/model/settings"
)

// Untouchable says why an object is never deleted, whatever the settings. It is empty if it may be.
func Untouchable(o *kube.Object) string {
	switch {
	case o.ID.Kind == kube.Node:
		return "a Node"
	case o.ByEKS:
		return "managed by EKS"
	case o.ID.Kind == kube.Namespace && slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, "kube-node-lease"}, o.ID.Name):
		return "a namespace of the cluster itself"
	}
	return ""
}

// Spares says why an object that is in a release's manifests, or annotated for it, does not go with it.
// It is empty if the object goes.
func (p Policy) Spares(r *release.Release, o *kube.Object) string {
	_, listed := r.Item(o.ID)
	switch other := o.Release(); {
	case other != "" && other != r.Annotated():
		return "adopted by release " + string(other)
	case !r.Holds(o):
		return "not this release's, although it has the same name"
	case r.Keeps(o):
		return byPolicy
	case !listed && controllers.TraitsOf(o).Data && p.Data != settings.DataDelete:
		return byDataSetting
	}
	return Untouchable(o)
}

// KeptNote reports an object that a release leaves in place.
func KeptNote(id ident.Release, o *kube.Object, why string) report.Note {
	return report.Note{Kind: report.Kept, Release: id, Object: o.ID.String(), Text: why}
}

// VolumeNote reports a volume that stays, with the id that it has in AWS.
func VolumeNote(volume *snapshot.Object) report.Note {
	return report.Note{Kind: report.Kept, Object: volume.ID.String(), Text: "volume " + volume.VolumeID + " of claim " + volume.Bound.Path()}
}

const shelterPrefix = "deleting it would also delete "

// Shelters says why a Namespace or a CRD has to stay: something in it does. It is empty if it may go.
func (p Policy) Shelters(s *snapshot.Snapshot, container ident.Object) string {
	for _, o := range s.Contents(container) {
		if why := p.stays(s, o); why != "" {
			return shelterPrefix + o.ID.String() + ", which is " + why
		}
	}
	return ""
}

// IsShelterNote reports whether a note came from Shelters. Such a note can become untrue later in a run.
func IsShelterNote(n report.Note) bool { return strings.HasPrefix(n.Text, shelterPrefix) }

func (p Policy) stays(s *snapshot.Snapshot, o *snapshot.Object) string {
	if id, isRecord := release.RecordOf(o.Object); isRecord {
		if p.Goes(id) {
			return ""
		}
		return "a record of release " + string(id)
	}
	if o.Deleting() || furniture(o) {
		return ""
	}
	switch v := p.Judge(s, o); {
	case v.Fate == Blocks || v.Fate == Kept:
		return v.Why
	case v.Holder != "" && v.Fate != Going && !p.Goes(v.Holder):
		return "release " + string(v.Holder) + "'s"
	case v.Fate == Ignored:
		return Untouchable(v.Root.Object)
	}
	return ""
}

// furniture is what turns up in any namespace that is used, and is nobody's loss.
func furniture(o *snapshot.Object) bool {
	if release.HasPolicy(o.Object) {
		return false
	}
	switch o.ID.Kind {
	case kube.ServiceAccount:
		return o.ID.Name == "default" || o.Annotations[release.HookAnnotation] != ""
	case kube.ConfigMap:
		return o.ID.Name == "kube-root-ca.crt" || o.Annotations[release.HookAnnotation] != ""
	case ident.ParseKind("Lease.coordination.k8s.io"), ident.ParseKind("Endpoints"):
		return true
	}
	return o.Annotations[release.HookAnnotation] != "" && kube.BuiltIn(o.ID.Kind) && o.ID.Kind != kube.Claim
}

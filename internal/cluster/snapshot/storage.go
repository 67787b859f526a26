package snapshot

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

type storageIndex struct {
	volumes map[ident.Object]*Object // by claim
	users   map[ident.Object]*Object // by claim
	mounted map[ident.Object]bool
	owners  map[types.UID]bool
}

func (s *Snapshot) indexStorage() {
	index := storageIndex{map[ident.Object]*Object{}, map[ident.Object]*Object{}, map[ident.Object]bool{}, map[types.UID]bool{}}
	for _, volume := range s.byKind[kube.Volume] {
		if claim := s.ClaimOf(volume); claim != nil {
			index.volumes[claim.ID] = volume
		}
	}
	for _, pod := range s.byKind[kube.Pod] {
		for _, name := range pod.Claims {
			claim := kube.Claim.Object(pod.ID.Namespace, name)
			index.users[claim], index.mounted[claim] = pod, index.mounted[claim] || !pod.Deleting()
		}
	}
	makers := map[ident.Object]*Object{}
	for _, set := range s.byKind[kube.StatefulSet] {
		for _, template := range set.Templates {
			makers[ClaimStem(set.ID, template)] = set
		}
	}
	for _, claim := range s.byKind[kube.Claim] {
		maker := makers[StemOf(claim.ID)]
		if maker != nil {
			index.users[claim.ID] = maker
		}
		for _, start := range []*Object{maker, s.Owner(claim)} {
			if start != nil {
				index.owners[s.Root(start).UID] = true
			}
		}
	}
	s.storage = index
}

// ClaimStem is what the names of a StatefulSet's claims from one template have in common.
func ClaimStem(set ident.Object, template string) ident.Object {
	return kube.Claim.Object(set.Namespace, template+"-"+set.Name)
}

// StemOf strips the ordinal from a claim's name. Without one it gives the zero value.
func StemOf(claim ident.Object) ident.Object {
	stem, numbered := strings.CutSuffix(strings.TrimRight(claim.Name, "0123456789"), "-")
	if !numbered || stem+"-" == claim.Name {
		return ident.Object{}
	}
	return claim.Kind.Object(claim.Namespace, stem)
}

// ClaimOf is the claim that a volume is bound to, or nil if that is gone.
func (s *Snapshot) ClaimOf(volume *Object) *Object {
	claim := s.byID[volume.Bound]
	if claim != nil && volume.BoundUID != "" && claim.UID != volume.BoundUID {
		return nil
	}
	return claim
}

// VolumeOf is the volume bound to a claim, or nil.
func (s *Snapshot) VolumeOf(claim *Object) *Object { return s.storage.volumes[claim.ID] }

// UserOf is the StatefulSet that made a claim, or else a pod that mounts it, or nil.
func (s *Snapshot) UserOf(claim *Object) *Object { return s.storage.users[claim.ID] }

// Detaching reports whether an attachment's volume is mounted by no pod that stays, so that its driver is about to detach it.
func (s *Snapshot) Detaching(attachment *Object) bool {
	volume := s.byID[attachment.Bound]
	return attachment.ID.Kind == kube.VolumeAttachment && volume != nil && !s.storage.mounted[volume.Bound]
}

// OwnsClaims reports whether a root is above any claim, by owner references or through a StatefulSet.
func (s *Snapshot) OwnsClaims(root *Object) bool { return s.storage.owners[root.UID] }

// DriverOf names the driver that a claim, a volume or an attachment needs. It is empty if none does.
func (s *Snapshot) DriverOf(o *Object) string {
	if volume := s.VolumeOf(o); volume != nil {
		return volume.Driver
	}
	return cmp.Or(o.Driver, o.Annotations["volume.kubernetes.io/storage-provisioner"])
}

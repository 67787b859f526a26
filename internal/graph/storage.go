package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// storage relates claims to their volumes and their users.
type storage struct {
	volumes     map[*object.Object]*object.Object
	attachments index[*object.Object, *object.Object]
	users       index[*object.Object, *object.Object]
	claims      index[*object.Object, *object.Object]
	templates   index[*object.Object, *object.Object]
	// replicas is how many pods the StatefulSet of each stem is meant to have.
	replicas map[ident.Object]int64
	// stems maps what the names of a StatefulSet's claims have in common to the release whose manifest has that set.
	stems map[ident.Object]ident.Release
}

func (m *Model) indexStorage() {
	m.storage = storage{volumes: map[*object.Object]*object.Object{}, stems: map[ident.Object]ident.Release{}, replicas: map[ident.Object]int64{}}
	for _, volume := range m.OfKind(controllers.Volumes...) {
		if claim := m.BoundTo(volume); claim != nil {
			m.volumes[claim] = volume
		}
	}
	for _, attachment := range m.byKind[object.VolumeAttachment] {
		if volume := m.BoundTo(attachment); volume != nil {
			m.attachments.add(volume, attachment)
		}
	}
	var byStem index[ident.Object, *object.Object]
	for _, claim := range m.byKind[object.PVC] {
		byStem.add(object.StemOf(claim.ID), claim)
	}
	for _, user := range m.OfKind(object.RunsPods...) {
		claims := m.claimsBeside(user, user.Pod.Claims)
		for _, template := range user.Pod.Templates {
			stem := object.ClaimStem(user.ID, template)
			m.replicas[stem] = user.Pod.Wanted
			claims = append(claims, byStem[stem]...)
		}
		for _, claim := range claims {
			m.users.add(claim, user)
			m.claims.add(user, claim)
		}
	}
	for _, o := range m.custom {
		for _, claim := range m.claimsBeside(o, o.NamedClaims) {
			m.claims.add(o, claim)
			m.templates.add(claim, o)
		}
	}
	m.indexStems()
}

func (m *Model) indexStems() {
	for _, id := range m.ReleaseIDs() {
		for _, item := range m.Releases[id].Items {
			for _, template := range item.ClaimTemplates {
				if stem := object.ClaimStem(item.ID, template); item.Current {
					m.stems[stem], m.replicas[stem] = id, max(m.replicas[stem], item.Replicas)
				}
			}
		}
	}
}

// claimsBeside lists the claims of some names that exist in an object's namespace.
func (m *Model) claimsBeside(o *object.Object, names []string) (found []*object.Object) {
	for _, name := range names {
		if claim := m.byID[object.PVC.Object(o.ID.Namespace, name)]; claim != nil {
			found = append(found, claim)
		}
	}
	return found
}

// BoundTo is a volume's claim, a content's snapshot or an attachment's volume. It is nil if that is gone.
func (m *Model) BoundTo(o *object.Object) *object.Object {
	bound := m.byID[o.Storage.Bound]
	if bound != nil && cmp.Or(o.Storage.BoundUID, bound.UID) != bound.UID {
		return nil
	}
	return bound
}

// VolumeOf is a claim's volume or a snapshot's content, or nil.
func (m *Model) VolumeOf(claim *object.Object) *object.Object { return m.volumes[claim] }

// Attachments lists the VolumeAttachments of a volume.
func (m *Model) Attachments(volume *object.Object) []*object.Object {
	return slices.Clip(m.attachments[volume])
}

// Users lists the pods and workloads that mount a claim, and the StatefulSet that made it.
func (m *Model) Users(claim *object.Object) []*object.Object { return m.users[claim] }

// TemplatesWith lists the custom resources whose pod templates mount a claim. Unlike their pods, they outlast a drain.
func (m *Model) TemplatesWith(claim *object.Object) []*object.Object { return m.templates[claim] }

// Claims is the inverse of Users and TemplatesWith.
func (m *Model) Claims(user *object.Object) []*object.Object { return m.claims[user] }

// IsLookAlike reports whether a claim is only named like a StatefulSet's: somebody applied it, and no replica has its number.
// An example is a copy that is called data-postgres-20260115.
func (m *Model) IsLookAlike(claim *object.Object) bool {
	stem := object.StemOf(claim.ID)
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(claim.ID.Name, stem.Name+"-"), 10, 64)
	return claim.Applied && (err != nil || ordinal >= m.replicas[stem])
}

// MadeBy is the release whose StatefulSet made a claim of this name, even if the set or the claim has gone.
func (m *Model) MadeBy(claim ident.Object) ident.Release { return m.stems[object.StemOf(claim)] }

// DriverOf names the driver that a claim, a volume or an attachment needs. It is empty if none does.
func (m *Model) DriverOf(o *object.Object) string {
	return cmp.Or(m.volumes[o], o).Storage.Driver
}

// NodeOf is the node that a pod is bound to, or nil.
func (m *Model) NodeOf(pod *object.Object) *object.Object {
	return m.byID[object.Node.Object("", pod.Pod.Node)]
}

// StoredOn gives the resources whose finalizers may erase something on the volumes of another, as a KafkaTopic's does on
// those of a Kafka. Operators have no common way to say which is whose, so all in its namespace count, and all that name it.
// The hosts of one namespace share the first of these needs.
func (m *Model) StoredOn(host *object.Object) []*Need {
	i := slices.IndexFunc(controllers.Table, func(c *controllers.Controller) bool { return host.Custom() && c.StoresOn(host.ID.Kind) })
	if i < 0 {
		return nil
	}
	among := func(objects []*object.Object) *Need {
		return &Need{Objects: lists.Only(objects, func(o *object.Object) bool {
			return m.profiles[o].Effect == controllers.Inside && m.profiles[o].By(controllers.Table[i])
		})}
	}
	place := name{host.ID.Namespace, controllers.Table[i].Name}
	return []*Need{m.shared.get(place, func() *Need { return among(m.byNamespace[place.namespace]) }), among(m.NamedBy(host))}
}

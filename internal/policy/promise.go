package policy

import (
	"crypto/sha256"
	"encoding/base64"

	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Most reasons to keep an object hold for a whole run. Some do not: an object may stay for the sake of another that goes
// by itself, as a claim does for a Job's pod, or that the last drain takes away. The run remembers those objects.

// Fingerprint is a short name for an object's UID, of which the workflow's state can hold thousands.
func Fingerprint(o *object.Object) string {
	sum := sha256.Sum256([]byte(o.UID))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// keepWhatWasPromised holds a run to its earlier plans.
func (d *decider) keepWhatWasPromised() {
	if len(d.Promised) == 0 {
		return
	}
	for _, o := range d.m.Objects {
		if d.Keeps(o) || !d.Promised.Has(Fingerprint(o)) {
			continue
		}
		d.keep(o, Reason{Code: Promised})
		if helm.WasLeftRunning(o) {
			d.leaveRunning(d.m.Holder(o), Reason{Code: LeftRunning, About: o, Detail: "was needed when the release's records went"})
		}
	}
}

// Promises gives the fingerprints of the objects that have to stay for the rest of the run. One that stays only because
// another needs it is promised if settled says so. While a selected release's records cannot be read, more is kept than will be.
func (r *Result) Promises(m *graph.Model, settled func(*object.Object) bool) (fingerprints []string) {
	for id := range r.Selected {
		if m.Releases[id].Err != nil {
			return nil
		}
	}
	for o, decision := range r.Decisions {
		var promised bool
		switch reason := decision.Reason; {
		case decision.Verb != Keep, reason.Inherited, r.Staying[m.Home(o)] != "":
		case reason.Code == EnclosesKept: // a kind that cannot be listed now may be listed in a moment
			promised = o.Is(object.Namespace) && r.Why(reason.About) != Unseen
		case reason.Code.Is(NeededByKept, BehindData), helm.WasLeftRunning(o): // that one stands for its whole release
			promised = m.Holder(o) != "" && settled(o)
		case reason.Code == OtherController: // it may take a copy of that controller, which goes, to show that
			promised = m.Profile(o).Finalized
		default:
			promised = reason.Code.mayLapse() || o.Anchored // its owner goes, after which it may seem to be what that has left
		}
		if promised {
			fingerprints = append(fingerprints, Fingerprint(o))
		}
	}
	return fingerprints
}

package policy

import (
	"crypto/sha256"
	"encoding/base64"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// A run never deletes what its plan said would stay. That needs remembering only where an object stays for the sake
// of another that may go by itself, as a claim does for a Job's pod.

// promisable lists the kinds that can stay for such a reason.
var promisable = []ident.Kind{object.PVC, object.Namespace, object.CRD}

// Fingerprint is a short name for an object's UID, of which the workflow's state can hold thousands.
func Fingerprint(o *object.Object) string {
	sum := sha256.Sum256([]byte(o.UID))
	return base64.RawURLEncoding.EncodeToString(sum[:6])
}

// keepWhatWasPromised holds a run to its earlier plans.
func (d *decider) keepWhatWasPromised() {
	if len(d.KeptEarlier) == 0 {
		return
	}
	for _, o := range d.m.OfKind(promisable...) {
		if d.KeptEarlier.Has(Fingerprint(o)) {
			d.keep(o, Reason{Code: KeptEarlier})
		}
	}
}

// promises gives the fingerprints that later plans have to respect. While a selected release's records cannot be read,
// more is kept than will be, so nothing is promised.
func (d *decider) promises() (fingerprints []string) {
	for id := range d.Selected {
		if d.m.Releases[id].Err != nil {
			return nil
		}
	}
	for _, o := range lists.Only(d.m.OfKind(promisable...), d.staysForNow) {
		fingerprints = append(fingerprints, Fingerprint(o))
	}
	return fingerprints
}

func (d *decider) staysForNow(o *object.Object) bool {
	reason := d.keptFor(o)
	switch {
	case reason.Inherited, d.Staying[d.m.Home(o)] != "":
		return false
	case reason.Code == HoldsKept: // a kind that cannot be listed now may be listed in a moment
		return o.Is(object.Namespace) && d.Why(reason.About) != Unseen
	}
	return reason.Code.Is(InUse, HoldsStray)
}

package oracle

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
	"github.com/helmteardown/helm-teardown/test/simulation/simgen"
)

// reading is one way to apply the documented rules to a cluster. Where they leave a choice, the cautious reading keeps
// and the bold one deletes. An object that it neither keeps nor deletes is left alone.
type reading struct {
	*picture
	cautious bool
	// stays and goes hold the reasons.
	stays, goes map[*sim.Object]string
	// running holds the releases that are left running.
	running sets.Set[ident.Release]
}

// read closes over what stays and over what goes, and starts again if what remains needs something that would go.
func read(p *picture, cautious bool) *reading {
	r := &reading{picture: p, cautious: cautious, stays: map[*sim.Object]string{}, running: sets.New[ident.Release]()}
	for _, o := range p.objects {
		if why := r.whyKept(o); why != "" {
			r.keep(o, why)
		}
	}
	for kept := -1; kept < len(r.stays)+len(r.running); {
		kept = len(r.stays) + len(r.running)
		r.closeOverWhatGoes()
		for _, o := range p.where(r.remains) {
			r.keepFor(o)
		}
	}
	return r
}

func (r *reading) remains(o *sim.Object) bool { return o != nil && r.goes[o] == "" }
func (r *reading) deletes(o *sim.Object) bool { return r.goes[o] != "" }

// selects reports whether a release is to be removed. Without records or an entry in the chart list, that is open.
func (r *reading) selects(id ident.Release) bool {
	return r.maySelect(id) && (!r.cautious || !r.Release(id).RecordsLost || r.lists(id))
}

// declared reports whether an object, or what owns it, is a selected release's.
func (r *reading) declared(o *sim.Object) bool { return r.selects(r.fact(r.top(o)).Release) }

// fate is what has to become of an object.
type fate string

const (
	stays fate = "stays"
	// goes is gone after a success.
	goes fate = "goes"
	// either is for what the rules leave open.
	either fate = "either"
)

// verdict is a fate with its reason.
type verdict struct {
	fate fate
	why  string
}

// expectation is all the readings of a cluster. A fate is certain if they agree.
type expectation []*reading

func expect(p *picture) expectation { return expectation{read(p, true), read(p, false)} }

func (e expectation) of(o *sim.Object) (v verdict) {
	for _, r := range e {
		if r.byUID[o.UID] == nil {
			continue
		}
		next := r.verdictOn(r.byUID[o.UID])
		if v.fate != "" && v.fate != next.fate {
			return verdict{either, v.why + "; or " + next.why}
		}
		v = next
	}
	return v
}

func (r *reading) verdictOn(o *sim.Object) verdict {
	switch pod := o.ID.Kind == object.Pod; {
	case pod && r.deletes(o) && r.onLostNode(o):
		return verdict{either, "its node is lost"}
	case r.deletes(o) && o.ID.Kind == object.Namespace && slices.ContainsFunc(r.contents(o), r.onLostNode):
		return verdict{either, "it holds a pod whose node is lost"}
	case r.deletes(o):
		return verdict{goes, r.goes[o]}
	case pod && r.deletes(r.nodeOf(o)):
		return verdict{either, "its node is drained"}
	case pod && slices.Contains(r.Settings.Quiesce, sim.WorkloadOf(o)):
		return verdict{either, "it is quiesced"}
	case r.stays[o] != "":
		return verdict{stays, r.stays[o]}
	}
	return verdict{stays, "nothing gives a reason to delete it"}
}

// Explain lists the verdict on each object of a cluster, for a person who looks into a finding.
func Explain(s *simgen.Scenario, objects []*sim.Object) string {
	p, text := newPicture(s, objects), &strings.Builder{}
	e := expect(p)
	for _, o := range objects {
		if v := e.of(o); !isNamespaceDefault(o) && o.ID.Kind != object.ReplicaSet {
			fmt.Fprintf(text, "%-7s %s %v [%s] %s\n", v.fate, o, o.Finalizers, p.fact(p.top(o)).Release, v.why)
		}
	}
	return text.String()
}

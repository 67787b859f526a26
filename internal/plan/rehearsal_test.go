package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/graphtest"
)

const maxRounds = 200

// rehearsal carries out a plan on a model, in rounds. In each, every step that is ready is taken, and then
// Kubernetes and the controllers move one step on. A hook succeeds at once.
type rehearsal struct {
	t       testing.TB
	request Request
	// holds lists, for an object, those that keep it terminating for as long as they are there.
	holds map[string][]string

	observed graph.Observation
	live     map[ident.Object]*object.Object
	gone     sets.Set[types.UID]
	round    int
	changed  bool

	// began and ended give the rounds of each event. An object's name stands for its deletion, from the moment it
	// is terminating until it has gone. Any other step is its verb and the name.
	began, ended map[string]int
	// unplanned lists the steps that the first plan had no action for.
	unplanned []string
	// last is the plan with which it ended. That has no release unless it got stuck.
	last Plan
}

func rehearse(t testing.TB, first Plan, holds map[string][]string) *rehearsal {
	r := &rehearsal{
		t: t, request: first.b.Request, holds: holds, observed: first.Model().Observation, last: first,
		live: map[ident.Object]*object.Object{}, gone: sets.New[types.UID](), began: map[string]int{}, ended: map[string]int{},
	}
	r.request.Promised, r.observed.Descendants = sets.New[string](), map[types.UID]graph.Descendant{}
	r.observed.SeenGone = func(uid types.UID) bool { return r.gone.Has(uid) || first.Model().SeenGone(uid) }
	for _, o := range r.observed.Objects {
		r.live[o.ID] = o
	}
	for r.changed = true; r.changed; r.last = Next(r.observe(), r.request) {
		r.round++
		require.Less(t, r.round, maxRounds, "the rehearsal does not end")
		r.changed = false
		r.remember()
		for _, o := range r.last.Model().Objects {
			r.reconcile(o)
		}
		for _, each := range r.last.Releases {
			for _, s := range each.Steps {
				r.take(s, each.ID, first.Actions)
			}
		}
		r.passTime()
	}
	return r
}

func (r *rehearsal) name(o *object.Object) string { return graphtest.Name(r.last.Model(), o) }

// remember keeps what the engine keeps between two plans.
func (r *rehearsal) remember() {
	r.request.Earlier = r.last.Edges
	maps.Copy(r.observed.Descendants, r.last.LateOwners)
	if r.last.HostsGoing {
		r.request.HostsSeen = r.request.Now
	}
	r.request.Promised.Insert(r.last.Promises()...)
}

// passTime moves the clock only if nothing else happens, and a wait ends by itself.
func (r *rehearsal) passTime() {
	for _, each := range r.last.Releases {
		for _, w := range each.Waits {
			if !r.changed && w.Until.After(r.request.Now) {
				r.request.Now, r.changed = w.Until, true
				r.happen("time passes")
			}
		}
	}
}

func (r *rehearsal) observe() *graph.Model {
	r.observed.Objects = slices.SortedFunc(maps.Values(r.live), object.Compare)
	stored := map[ident.Release]helm.Stored{}
	for id, earlier := range r.observed.Stored {
		now := helm.Stored{Revisions: earlier.Revisions, Err: earlier.Err}
		for _, record := range earlier.Records {
			if live := r.live[record.ID]; live != nil {
				now.Records = append(now.Records, live)
				stored[id] = now
			}
		}
	}
	r.observed.Stored = stored
	return graph.New(r.observed)
}

func (r *rehearsal) happen(event string) {
	r.began[event], r.ended[event] = cmp.Or(r.began[event], r.round), r.round
}

// edit replaces an object by a copy, which the caller changes.
func (r *rehearsal) edit(id ident.Object) *object.Object {
	o := *r.live[id]
	o.Facts, o.Annotations = new(*o.Facts), maps.Clone(o.Annotations)
	r.live[id], r.changed = &o, true
	return &o
}

func (r *rehearsal) terminate(o *object.Object) {
	r.began[r.name(o)] = cmp.Or(r.began[r.name(o)], r.round)
	live := r.edit(o.ID)
	live.DeletedAt, live.GraceEnds = r.request.Now, r.request.Now
}

// reconcile does for one object what Kubernetes or its controller would.
func (r *rehearsal) reconcile(o *object.Object) {
	m := r.last.Model()
	switch {
	case o.Terminating() && !r.held(o):
		delete(r.live, o.ID)
		r.gone.Insert(o.UID)
		r.ended[r.name(o)], r.changed = r.round, true
	case o.Terminating():
	case m.OwnerGone(o), slices.ContainsFunc(m.Enclosing(o), (*object.Object).Terminating):
		r.terminate(o)
	case o.Storage.DeletedWithClaim && m.BoundTo(o) == nil:
		r.terminate(o)
	case len(m.Managers(o)) > 0 && !slices.ContainsFunc(m.Managers(o), func(manager *object.Object) bool { return !manager.Terminating() }):
		r.terminate(o)
	case o.Is(object.Pod) && slices.ContainsFunc(m.Ancestors(o), scaledToZero):
		r.terminate(o)
	}
}

func scaledToZero(o *object.Object) bool { return o.Is(object.Deployment) && o.Pod.Wanted == 0 }

func (r *rehearsal) held(o *object.Object) bool {
	m := r.last.Model()
	if len(m.Contents(o)) > 0 || slices.ContainsFunc(m.Users(o), func(user *object.Object) bool { return user.Is(object.Pod) }) {
		return true
	}
	if r.began["strip-finalizer "+r.name(o)] > 0 || len(r.holds[r.name(o)]) == 0 {
		return false
	}
	return slices.ContainsFunc(m.Objects, func(other *object.Object) bool { return slices.Contains(r.holds[r.name(o)], r.name(other)) })
}

func (r *rehearsal) take(s Step, id ident.Release, actions []Action) {
	if !slices.ContainsFunc(actions, func(a Action) bool { return r.allows(a, s) }) {
		r.unplanned = append(r.unplanned, string(s.Verb)+" "+s.ID.String())
	}
	for uid, ownerless := range s.Descendants {
		r.observed.Descendants[uid] = graph.Descendant{Release: id, Ownerless: ownerless || r.observed.Descendants[uid].Ownerless}
	}
	change := s.Change()
	if change.Create != nil {
		r.create(s.Verb, s.ID, change.Create)
		return
	}
	if r.live[s.ID] == nil {
		return
	}
	if change.Patch != nil {
		r.happen(string(s.Verb) + " " + r.name(change.Target))
		patch(r.edit(s.ID), change.Patch)
	}
	if change.Orphan {
		for _, child := range r.last.Model().Children(change.Target) {
			r.edit(child.ID).Owners = nil
		}
	}
	if change.Delete {
		r.terminate(change.Target)
	}
}

// allows reports whether a step is part of an action. The object of a hook is deleted again, and one whose owner
// has gone may be deleted without waiting for the garbage collector.
func (r *rehearsal) allows(a Action, s Step) bool {
	if a.Object != s.ID && a.Object != s.ID.Kind.Object("", s.ID.Name) {
		return false
	}
	switch {
	case s.Verb != Delete, a.Verb == Delete:
		return a.Verb == s.Verb
	case a.Verb == Await:
		return r.last.Model().OwnerGone(s.Change().Target)
	}
	return a.Verb == RunHook
}

func patch(o *object.Object, patch object.Body) {
	if o.Annotations == nil {
		o.Annotations = map[string]string{}
	}
	maps.Copy(o.Annotations, patch.Strings("metadata", "annotations"))
	if finalizers, set := patch.Field("metadata", "finalizers").([]string); set {
		o.Finalizers = finalizers
	}
	switch cmp.Or(patch.Text("spec", "persistentVolumeReclaimPolicy"), patch.Text("spec", "deletionPolicy")) {
	case "Retain":
		o.Storage.RetainedByTeardown, o.Storage.DeletedWithClaim, o.Storage.MayBeDeletedWithClaim = true, false, false
	case "Delete":
		o.Storage.RetainedByTeardown, o.Storage.DeletedWithClaim, o.Storage.MayBeDeletedWithClaim = false, true, true
	}
	o.Anchored = o.Anchored || patch.Field("metadata", "ownerReferences") != nil
	if patch.Field("spec", "suspend") == true {
		o.Detached, o.Idle = true, true
	}
	if automated, set := patch.Map("spec", "syncPolicy")["automated"]; set {
		o.Detached, o.Idle = len(o.Finalizers) == 0, automated == nil
	}
	if patch.Field("spec", "replicas") != nil {
		o.Pod.Wanted = 0
	}
}

func (r *rehearsal) create(verb Verb, id ident.Object, manifest object.Body) {
	text, err := json.Marshal(manifest)
	require.NoError(r.t, err)
	raw := &object.Raw{}
	require.NoError(r.t, json.Unmarshal(text, raw))
	raw.Metadata.Namespace, raw.Metadata.UID = r.last.b.scoped(id).Namespace, graphtest.UID(id)+types.UID(time.Duration(r.round).String())
	o := controllers.Digest(id.Kind, raw)
	r.live[o.ID] = o
	r.edit(o.ID).Pod.Outcome = object.Succeeded
	r.happen(string(verb) + " " + r.name(o))
}

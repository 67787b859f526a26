package simulation

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// A healthy teardown rarely sends a request that fails, so the replays do not compare those.
func TestTheSimulatedAPIAnswersAsTheRealOneDoes(t *testing.T) {
	f := kuberig.Lease(t)
	api, err := kube.New(f.Config)
	require.NoError(t, err)
	want := awkwardRequests(t, api, newRealWorld(t.Context(), f.Cluster))

	synctest.Test(t, func(t *testing.T) {
		c := sim.New(t)
		assert.Equal(t, want, awkwardRequests(t, c.API(), c))
	})
}

func awkwardRequests(t *testing.T, api kube.API, w sim.World) (answers []string) {
	ctx := t.Context()
	create := func(m sim.Manifest) *sim.Object {
		o, err := w.Create("test", m.In("default"))
		require.NoError(t, err)
		return o
	}
	resource := func(id ident.Object) object.Resource {
		r, _ := w.Resource(id.Kind)
		return r
	}
	record := func(what string, err error) {
		if errors.As(err, new(*kube.Error)) {
			err = errors.New(string(kube.CauseOf(err).Code))
		}
		answers = append(answers, fmt.Sprint(what, ": ", err))
	}
	remove := func(what string, id ident.Object, options metav1.DeleteOptions) {
		record(what, api.Delete(ctx, resource(id), id, options))
	}
	patch := func(what string, id ident.Object, metadata sim.M) {
		_, err := api.Patch(ctx, resource(id), id, object.Body{"metadata": metadata})
		record(what, err)
	}
	read := func(id ident.Object) *object.Raw {
		raw, err := api.Get(ctx, resource(id), id)
		require.NoError(t, err)
		return raw
	}

	const otherUID = "33333333-3333-4333-8333-333333333333"
	held, missing := create(sim.ConfigMap("held").Finalized("example.test/a")).ID, object.ConfigMap.Object("default", "missing")
	remove("delete a missing object", missing, metav1.DeleteOptions{})
	patch("patch a missing object", missing, sim.M{})
	remove("delete another UID", held, *metav1.NewPreconditionDeleteOptions(otherUID))
	remove("delete another version", held, *metav1.NewRVDeletionPrecondition("1"))
	patch("patch another UID", held, sim.M{"uid": otherUID})
	patch("patch another version", held, sim.M{"resourceVersion": "1"})
	remove("delete kube-system", object.Namespace.Object("", "kube-system"), metav1.DeleteOptions{})
	for _, id := range []ident.Object{held, object.ConfigMap.Object("nowhere", "new")} {
		_, err := api.Create(ctx, resource(id), id, object.Body(sim.ConfigMap(id.Name)))
		record("create "+id.String(), err)
	}
	remove("delete", held, metav1.DeleteOptions{})
	remove("delete again", held, metav1.DeleteOptions{})
	patch("add a finalizer meanwhile", held, sim.M{"finalizers": sim.L{"example.test/a", "example.test/b"}})
	patch("remove the finalizer", held, sim.M{"finalizers": nil})
	answers = append(answers, fmt.Sprint("gone: ", read(held) == nil))

	unknown := sim.M{"apiVersion": "absent.example.test/v1", "kind": "Absent", "name": "a", "uid": otherUID}
	parent, deserter := create(sim.ConfigMap("parent")), create(sim.ConfigMap("deserter"))
	dependents := []*sim.Object{
		create(sim.ConfigMap("orphan").OwnedBy(deserter)),
		create(sim.ConfigMap("unknown").OwnedBy(parent).Adding(unknown, "metadata", "ownerReferences")),
		create(sim.ConfigMap("shared").OwnedBy(parent).OwnedBy(create(sim.ConfigMap("survivor")))),
		create(sim.NewManifest(object.ClusterRole, "cluster-scoped").OwnedBy(parent)),
		create(sim.ConfigMap("child").OwnedBy(parent)),
		create(sim.ConfigMap("anchored").OwnedBy(parent).OwnedBy(w.Get(object.Namespace.Object("", "default")))),
	}
	time.Sleep(time.Second) // the garbage collector has to know of a dependent in order to orphan it
	remove("orphan", deserter.ID, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)})
	remove("cascade", parent.ID, metav1.DeleteOptions{})
	pending := func() bool {
		owners := len(read(dependents[2].ID).Metadata.OwnerReferences) + len(read(dependents[5].ID).Metadata.OwnerReferences)
		return read(deserter.ID) != nil || read(dependents[4].ID) != nil || owners > 2
	}
	for deadline := time.Now().Add(time.Minute); pending() && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	for _, o := range dependents {
		if raw := read(o.ID); raw != nil {
			answers = append(answers, fmt.Sprint(o.Name, " stays, with owners: ", len(raw.Metadata.OwnerReferences)))
		}
	}
	return answers
}

package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// loss is the most that an object's delete takes away from a finalizer that may need anything.
type loss int

const (
	losesNothing loss = iota
	losesServiceOrSecret
	losesWorkload
)

func lossOf(o *object.Object) loss {
	switch {
	case o.Is(object.LongRunning...):
		return losesWorkload
	case o.Is(object.Service, object.Secret):
		return losesServiceOrSecret
	}
	return losesNothing
}

// mayNeedAnything reports whether an object has a finalizer that the table does not know, and can go while all workloads run.
func (b *builder) mayNeedAnything(o *object.Object) bool {
	return b.all() && b.m.Profile(o).Unknown && b.goesEarly(o)
}

// goesEarly reports whether an object goes before the workloads of its release, or with no release.
func (b *builder) goesEarly(o *object.Object) bool {
	phase := b.phaseOf(o)
	return phase == workflow.Strays || phase == workflow.OwnResources
}

// beforeEveryWorkload has no workload, Service or Secret go while an unknown finalizer is pending. Its controller may
// call any of them, and once that has gone no retry could pass. An entry of the chart list that says what it needs is
// trusted to need no other release of that list.
func beforeEveryWorkload(b *builder) {
	pending := lists.Only(b.going, b.mayNeedAnything)
	if len(pending) == 0 {
		return
	}
	d := b.newDoubt(pending)
	for _, o := range pending {
		key := waitKey{trusted: d.trusted.Has(b.releaseOf(o).ID)}
		for _, trigger := range b.triggersOf(o) {
			key.loss = max(key.loss, d.losses[trigger])
		}
		b.sequence(b.nodes[o], d.waitersFor(key), doubtTier, "its %s has an unknown finalizer, which may need anything", o.ID)
	}
}

// unreadPatience is for how long a run waits for a record that it cannot read. A longer failure must not hold up the other releases.
const unreadPatience = 15 * time.Second

// afterUnreadRecords has no workload, Service or Secret go at first while a release's record cannot be read. Its hooks may need anything.
func afterUnreadRecords(b *builder) {
	until := b.FirstLook.Add(unreadPatience)
	mayYetBeRead := func(rel *release) bool {
		return rel.stored.Err != nil && !waitOut(report.CauseOf(rel.stored.Err)).Final
	}
	if unread := lists.Only(b.byName, mayYetBeRead); len(unread) > 0 && b.Now.Before(until) {
		read := b.addWait(b.release(ident.Cluster), Wait{What: "the records of " + string(unread[0].ID), Until: until})
		b.sequence(read, b.newDoubt(nil).waitersFor(waitKey{}), doubtTier, "its hooks are not known yet, and may need anything")
	}
}

// doubt is all that may have to wait for unknown finalizers.
type doubt struct {
	*builder
	// losses has the early deletes that take a workload, a Service or a Secret along.
	losses map[*object.Object]loss
	// finalizing holds the deletes that set off an unknown finalizer.
	finalizing      sets.Set[*object.Object]
	listed, trusted sets.Set[ident.Release]
	fans            map[waitKey]order.Node
}

// waitKey names those that wait for one finalizer, by what goes with its own object, and by whether its release is trusted.
type waitKey struct {
	loss    loss
	trusted bool
}

func (b *builder) newDoubt(pending []*object.Object) *doubt {
	d := &doubt{
		builder: b, losses: map[*object.Object]loss{}, finalizing: sets.New[*object.Object](),
		listed: sets.New[ident.Release](), trusted: sets.New[ident.Release](), fans: map[waitKey]order.Node{},
	}
	for _, o := range pending {
		d.finalizing.Insert(b.triggersOf(o)...)
	}
	for _, o := range b.going {
		if lossOf(o) != losesNothing && b.goesEarly(o) {
			for _, trigger := range b.triggersOf(o) {
				d.losses[trigger] = max(d.losses[trigger], lossOf(o))
			}
		}
	}
	isGraph := order.IsGraph(b.ChartList)
	for _, entry := range b.ChartList {
		if d.listed.Insert(entry.ID()); !isGraph || len(entry.Needs) > 0 {
			d.trusted.Insert(entry.ID())
		}
	}
	return d
}

// waitersFor stands for all that waits. Of two deletes that both set off such a finalizer, the one that takes away more goes
// later. If they are alike they go together, or a thousand of them would go one by one.
func (d *doubt) waitersFor(key waitKey) order.Node {
	if fan, known := d.fans[key]; known {
		return fan
	}
	waits := func(rel *release) bool { return !key.trusted || !d.listed.Has(rel.ID) }
	var nodes []order.Node
	for _, rel := range d.byName {
		if waits(rel) {
			nodes = append(nodes, rel.resources)
		}
	}
	for _, o := range d.going {
		if d.losses[o] == losesNothing || d.detachesFirst(o) || !waits(d.releaseOf(o)) {
			continue
		}
		if !d.finalizing.Has(o) || d.losses[o] > key.loss {
			nodes = append(nodes, d.nodes[o])
		}
	}
	d.fans[key] = d.graph.Fan(nodes)
	return d.fans[key]
}

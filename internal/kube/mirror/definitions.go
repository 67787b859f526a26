package mirror

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const (
	// kindsEvery is how often the mirror looks through the CRDs that it has seen for new ones. That takes no request.
	kindsEvery = 250 * time.Millisecond
	// rediscoverEvery is how often discovery is asked about a group that is down.
	rediscoverEvery = 5 * time.Second
)

// definition is what was learnt by reading a CRD whole.
type definition struct {
	uid        types.UID
	generation int64
	facts      *object.Facts
	err        error
	// pending is set if the kind is about to be served.
	pending bool
	// retryAt is when to read it again. It is zero if nothing is left to learn.
	retryAt time.Time
	pause   time.Duration
}

// followKinds picks up the kinds that appear, or recover, during a teardown.
func (m *Mirror) followKinds() {
	for last := time.Now(); kube.Sleep(m.life, kindsEvery); {
		m.readDefinitions(m.life)
		m.mu.Lock()
		anyDown := len(m.down) > 0
		m.mu.Unlock()
		if anyDown && time.Since(last) >= rediscoverEvery {
			_ = m.discover(m.life) // the groups stay down until it succeeds
			last = time.Now()
		}
	}
}

// readDefinitions reads the CRDs about which their metadata says too little: one that discovery has left out,
// as it does for a while after a restart, and one that may have a conversion webhook and has objects.
func (m *Mirror) readDefinitions(ctx context.Context) {
	var reads errgroup.Group
	reads.SetLimit(parallelLists)
	resource, crds := m.unreadDefinitions()
	for _, crd := range crds {
		reads.Go(func() error {
			read := m.readDefinition(ctx, resource, crd)
			m.mu.Lock()
			defer m.mu.Unlock()
			m.store(crd, read)
			return nil
		})
	}
	_ = reads.Wait() // each definition keeps its own error
}

// store keeps a definition, and backs off from a CRD that has to be read again. The caller holds the lock.
func (m *Mirror) store(crd *object.Object, read *definition) {
	if earlier := m.definitions[crd.ID.Name]; earlier != nil {
		read.pause = earlier.pause
	}
	if read.err != nil || read.pending {
		read.pause = nextPause(max(read.pause, firstPause/2), read.err == nil)
		read.retryAt = time.Now().Add(read.pause)
	}
	m.definitions[crd.ID.Name] = read
	m.signal()
}

// current reports whether reading a CRD again would be of no use yet.
func (d *definition) current(crd *object.Object) bool {
	if d == nil || d.uid != crd.UID || d.generation != crd.Generation {
		return false
	}
	return d.retryAt.IsZero() || time.Now().Before(d.retryAt)
}

func (m *Mirror) unreadDefinitions() (resource object.Resource, unread []*object.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	mirrored := make(map[string]*collection, len(m.collections))
	for _, c := range m.collections {
		mirrored[c.resource.CRDName()] = c
	}
	crds := m.collections[object.CRD]
	for _, crd := range crds.objects {
		c, read := mirrored[crd.ID.Name], m.definitions[crd.ID.Name]
		_, group, _ := strings.Cut(crd.ID.Name, ".")
		switch {
		case read.current(crd):
		case c == nil && m.down[group] != "":
		case c == nil, apierrors.IsNotFound(c.err):
			unread = append(unread, crd)
		case !crd.MayConvert:
		case len(c.objects) > 0, c.err != nil:
			unread = append(unread, crd)
		}
	}
	// A CRD can go between discovery and the list of its kind, or while its watch is down.
	for name, c := range mirrored {
		if !apierrors.IsNotFound(c.err) || crds.err != nil {
			continue
		}
		if crds.objects[object.CRD.Object("", name)] == nil && !m.aggregated(c.resource) {
			m.dropKind(name)
		}
	}
	return crds.resource, unread
}

// aggregated reports whether something other than a CRD serves a kind. The caller holds the lock.
func (m *Mirror) aggregated(r object.Resource) bool {
	services := m.collections[object.APIService]
	if object.BuiltIn(r.Kind) || services == nil || services.err != nil {
		return true
	}
	service := services.objects[object.APIService.Object("", r.Version+"."+r.Kind.Group)]
	return service != nil && len(service.Backends) > 0
}

func (m *Mirror) readDefinition(ctx context.Context, crds object.Resource, crd *object.Object) *definition {
	raw, err := m.api.Get(ctx, crds, crd.ID)
	if raw == nil {
		return &definition{uid: crd.UID, generation: crd.Generation, err: err}
	}
	read := &definition{uid: crd.UID, generation: crd.Generation, facts: object.New(object.CRD, raw).Facts}
	body := raw.Body()
	read.pending = body.Condition("Established").Text("status") != "True" && body.Condition("NamesAccepted").Text("status") != "False"
	resource, served := resourceOf(body)
	m.mu.Lock()
	if c := m.collections[resource.Kind]; c != nil && apierrors.IsNotFound(c.err) {
		m.forgetKind(crd.ID.Name) // the version that was listed is no longer served
	}
	m.mu.Unlock()
	if served {
		read.err = m.add(ctx, resource)
	}
	return read
}

// resourceOf says where a CRD serves its kind, if it does.
func resourceOf(crd object.Body) (resource object.Resource, served bool) {
	resource = object.Resource{
		Kind:   ident.Kind{Group: crd.Text("spec", "group"), Kind: crd.Text("status", "acceptedNames", "kind")},
		Plural: crd.Text("spec", "names", "plural"), Namespaced: crd.Text("spec", "scope") == "Namespaced",
	}
	for _, version := range crd.Maps("spec", "versions") {
		if version.Field("served") != true {
			continue
		}
		if resource.Version == "" || version.Field("storage") == true {
			resource.Version = version.Text("name")
		}
	}
	return resource, resource.Version != "" && crd.Condition("Established").Text("status") == "True"
}

// dropKind forgets the kind of a CRD that has gone. Its objects went first, although their own watch may not have
// said so yet. The caller holds the lock.
func (m *Mirror) dropKind(crd string) {
	for _, c := range m.collections {
		if c.resource.CRDName() == crd {
			for _, o := range c.objects {
				m.sawGo(o.UID)
			}
		}
	}
	m.forgetKind(crd)
}

// forgetKind stops mirroring the kind of a CRD. The caller holds the lock.
func (m *Mirror) forgetKind(crd string) {
	delete(m.definitions, crd)
	for kind, c := range m.collections {
		if !object.BuiltIn(kind) && c.resource.CRDName() == crd {
			c.stop()
			delete(m.collections, kind)
			m.signal()
		}
	}
}

// addConversions replaces CRDs by copies that name their conversion webhooks. The caller holds the lock.
func (m *Mirror) addConversions(crds []*object.Object) {
	for i, crd := range crds {
		if read := m.definitions[crd.ID.Name]; read != nil && read.facts != nil && read.uid == crd.UID {
			crds[i] = new(*crd)
			crds[i].Facts = read.facts
		}
	}
}

// addDefinitionGaps fails if a CRD that is still there could not be read. If RBAC hides it, and discovery has left
// out its kind, its group becomes a gap. The caller holds the lock.
func (m *Mirror) addDefinitionGaps(observed *graph.Observation) error {
	for _, name := range slices.Sorted(maps.Keys(m.definitions)) {
		err := m.definitions[name].err
		if err == nil || m.collections[object.CRD].objects[object.CRD.Object("", name)] == nil {
			continue
		}
		if !kube.Forbidden(err) {
			return err
		}
		if !m.mirrors(name) {
			_, group, _ := strings.Cut(name, ".")
			observed.Gaps = append(observed.Gaps, graph.Gap{Kind: ident.Kind{Group: group}, Cause: kube.CauseOf(err)})
		}
	}
	return nil
}

func (m *Mirror) mirrors(crd string) bool {
	for _, c := range m.collections {
		if c.resource.CRDName() == crd {
			return true
		}
	}
	return false
}

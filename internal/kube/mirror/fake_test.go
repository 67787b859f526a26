package mirror

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var (
	widgetKind = ident.ParseKind("Widget.example.test")
	widgets    = object.Resource{Kind: widgetKind, Version: "v1", Plural: "widgets", Namespaced: true}
	widgetCRD  = object.CRD.Object("", "widgets.example.test")

	errForbidden = apierrors.NewForbidden(schema.GroupResource{}, "", fmt.Errorf(`things is forbidden: User "ann" cannot list resource "things"`))
	errDown      = apierrors.NewServiceUnavailable("down")
	errNoPath    = apierrors.NewNotFound(schema.GroupResource{}, "")
	errExpired   = apierrors.NewResourceExpired("too old")
)

// fake is a kube.Reader with a history of changes. Like the real client, it gives bodies only where they are needed.
type fake struct {
	t  *testing.T
	mu sync.Mutex
	// wake is closed at each change.
	wake    chan struct{}
	catalog kube.Catalog
	objects map[ident.Object]*object.Raw
	history []change
	// faults and calls are by "verb Kind". A fault may block. It is called without the lock.
	faults map[string]func(context.Context) error
	calls  map[string]int
}

type change struct {
	kind ident.Kind
	raw  *object.Raw
	gone bool
}

func newFake(t *testing.T) *fake {
	f := &fake{
		t: t, wake: make(chan struct{}), objects: map[ident.Object]*object.Raw{},
		faults: map[string]func(context.Context) error{}, calls: map[string]int{},
	}
	for _, kind := range []ident.Kind{object.Secret, object.ConfigMap, object.Service, object.CRD, object.APIService} {
		namespaced := kind != object.CRD && kind != object.APIService
		f.catalog.Resources = append(f.catalog.Resources, object.Resource{Kind: kind, Version: "v1", Plural: kind.Kind, Namespaced: namespaced})
	}
	return f
}

func (f *fake) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
	close(f.wake)
	f.wake = make(chan struct{})
}

// put creates or updates an object from the YAML of its fields.
func (f *fake) put(id ident.Object, fields string) *object.Raw {
	raw := &object.Raw{}
	data, err := yaml.ToJSON([]byte("---\n" + fields))
	require.NoError(f.t, err)
	require.NoError(f.t, json.Unmarshal(data, raw))
	f.change(func() {
		m := &raw.Metadata
		m.Namespace, m.Name, m.ResourceVersion = id.Namespace, id.Name, strconv.Itoa(len(f.history)+1)
		if m.UID = types.UID(id.Name + "-" + m.ResourceVersion); f.objects[id] != nil {
			m.UID = f.objects[id].Metadata.UID
		}
		f.objects[id], f.history = raw, append(f.history, change{id.Kind, raw, false})
	})
	return raw
}

func (f *fake) remove(id ident.Object) {
	f.change(func() {
		f.history = append(f.history, change{id.Kind, f.objects[id], true})
		delete(f.objects, id)
	})
}

func (f *fake) defineWidgets(version, more string) {
	f.put(widgetCRD, fmt.Sprintf(`
metadata: {generation: %d, managedFields: [{fieldsV1: {"f:spec": {%s}}}]}
spec:
  {group: example.test, scope: Namespaced, names: {plural: widgets}, versions: [{name: v0}, {name: %s, served: true}],
   conversion: {webhook: {clientConfig: {service: {namespace: ops, name: convert}}}}}
status: {acceptedNames: {kind: Widget}, conditions: [{type: Established, status: "True"}]}`, len(version), more, version))
}

func (f *fake) discoverWidgets() {
	f.change(func() { f.catalog = kube.Catalog{Resources: append(slices.Clone(f.catalog.Resources), widgets)} })
}

func recordID(revision int) ident.Object {
	return object.Secret.Object("shop", fmt.Sprint("sh.helm.release.v1.web.v", revision))
}

// record stores a revision of the release shop/web, with one ConfigMap in its manifest.
func (f *fake) record(revision int, status, configMap string) {
	content := fmt.Sprintf(`{"name":"web","info":{"status":%q},"manifest":"kind: ConfigMap\nmetadata: {name: %s}"}`, status, configMap)
	field := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString([]byte(content))))
	f.put(recordID(revision), fmt.Sprintf(`{metadata: {labels: {owner: helm, name: web, status: %s}}, data: {release: %q}}`, status, field))
}

// fail makes a call fail from now on, or with nil succeed again. It also ends a watch that is under way.
func (f *fake) fail(call string, err error) {
	f.intercept(call, func(context.Context) error { return err })
}

func (f *fake) intercept(call string, fault func(context.Context) error) {
	f.change(func() { f.faults[call] = fault })
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (f *fake) count(call string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls[call]
}

func (f *fake) begin(ctx context.Context, verb string, kind ident.Kind) error {
	f.mu.Lock()
	f.calls[verb+" "+kind.Kind]++
	f.mu.Unlock()
	return f.fault(ctx, verb, kind)
}

func (f *fake) fault(ctx context.Context, verb string, kind ident.Kind) error {
	f.mu.Lock()
	fault, err := f.faults[verb+" "+kind.Kind], ctx.Err()
	f.mu.Unlock()
	if fault != nil {
		err = fault(ctx)
	}
	if err != nil {
		return &kube.Error{Verb: verb, Object: kind.Object("", ""), Err: err}
	}
	return nil
}

func served(kind ident.Kind, raw *object.Raw) *object.Raw {
	if object.NeedsBody(kind) {
		return raw
	}
	return &object.Raw{Metadata: raw.Metadata}
}

func (f *fake) Discover(ctx context.Context) (kube.Catalog, error) {
	err := f.begin(ctx, "discover", ident.Kind{})
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.catalog, err
}

// List visits before it fails, as a list that is cut short does.
func (f *fake) List(ctx context.Context, r object.Resource, visit func(*object.Raw)) (string, error) {
	f.mu.Lock()
	objects, version := maps.Clone(f.objects), strconv.Itoa(len(f.history))
	f.mu.Unlock()
	for id, raw := range objects {
		if id.Kind == r.Kind {
			visit(served(r.Kind, raw))
		}
	}
	return version, f.begin(ctx, "list", r.Kind)
}

func (f *fake) Watch(ctx context.Context, r object.Resource, version string, visit func(*object.Raw, bool)) (string, error) {
	next, _ := strconv.Atoi(version)
	for err := f.begin(ctx, "watch", r.Kind); ; err = f.fault(ctx, "watch", r.Kind) {
		if err != nil || ctx.Err() != nil {
			return strconv.Itoa(next), err
		}
		f.mu.Lock()
		changes, wake := f.history[next:], f.wake
		f.mu.Unlock()
		for _, c := range changes {
			if next++; c.kind == r.Kind {
				visit(served(r.Kind, c.raw), c.gone)
			}
		}
		select {
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (f *fake) Get(ctx context.Context, r object.Resource, id ident.Object) (*object.Raw, error) {
	if err := f.begin(ctx, "get", r.Kind); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.objects[id], nil
}

func (f *fake) LatestWarning(context.Context, *object.Object) string { return "" }

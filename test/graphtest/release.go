package graphtest

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/helm"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Release is what a fixture can say about a release, beside its objects. In YAML the keys begin in lower case.
type Release struct {
	Chart string
	// Status is the newest revision's. It is "deployed" by default, and "superseded" for an older one.
	Status string
	// InstalledIn is the namespace that the record names, if that is not where it is stored.
	InstalledIn string
	// Installed is when it was first deployed. By default that is an hour before Now.
	Installed time.Time
	// CRDs lists the kinds in the chart's crds/ folder.
	CRDs []string
	// Record is "lost" if the record has been deleted, "unreadable" if it is corrupt, or "failing" if the request for it fails.
	Record string
	// Labels and Annotations are the record's.
	Labels, Annotations map[string]string
	// Older is the revision before, with keys and objects of its own.
	Older map[string]any
}

// addRelease adds a revision and those before it.
func (b *builder) addRelease(id ident.Release, mapping fields) {
	names, rest := split(mapping)
	var r Release
	b.decode(rest, &r)
	if r.Older != nil {
		older := fields{"status": "superseded", "installedIn": r.InstalledIn}
		maps.Copy(older, r.Older)
		b.addRelease(id, older)
	}
	r.Status, r.InstalledIn = cmp.Or(r.Status, "deployed"), cmp.Or(r.InstalledIn, id.Namespace())

	var documents []string
	var hooks, files []fields
	for _, name := range names {
		for _, o := range b.expand(name, mapping[name]) {
			switch {
			case o.made:
			case o.Hook != "":
				hooks = append(hooks, fields{
					"name": o.id.Name, "manifest": b.document(o, r.InstalledIn), "events": list(o.Hook), "delete_policies": list(o.HookPolicy),
				})
			default:
				documents = append(documents, b.document(o, r.InstalledIn))
				o.Release = ident.NewRelease(r.InstalledIn, id.Name())
			}
			b.addLive(o)
		}
	}
	for _, kind := range r.CRDs {
		definition := b.manifest(&Object{id: b.id("CRD " + kind)})
		files = append(files, fields{"name": "crds/" + kind + ".yaml", "data": b.marshal(definition)})
	}
	b.addRecord(id, r, fields{
		"name": id.Name(), "namespace": r.InstalledIn, "manifest": strings.Join(documents, "\n---\n"), "hooks": hooks,
		"info":  fields{"status": r.Status, "first_deployed": cmp.Or(r.Installed, Now.Add(-time.Hour))},
		"chart": fields{"metadata": fields{"name": cmp.Or(r.Chart, "chart")}, "files": files},
	})
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

// document leaves out the release's own namespace, as most charts do.
func (b *builder) document(o *Object, namespace string) string {
	body := b.manifest(o)
	if o.id.Namespace == namespace {
		delete(body["metadata"].(fields), "namespace")
	}
	return string(b.marshal(body))
}

func (b *builder) addRecord(id ident.Release, r Release, content fields) {
	if r.Record == "lost" {
		return
	}
	stored := b.Stored[id]
	labels := map[string]string{"owner": "helm", "name": id.Name(), "status": r.Status}
	maps.Copy(labels, r.Labels)
	name := fmt.Sprintf("sh.helm.release.v1.%s.v%d", id.Name(), len(stored.Records)+1)
	record := b.addLive(&Object{id: object.Secret.Object(id.Namespace(), name), Labels: labels, Annotations: r.Annotations})
	stored.Records = append(stored.Records, record)

	field := base64.StdEncoding.EncodeToString([]byte(base64.StdEncoding.EncodeToString(b.marshal(content))))
	if r.Record == "unreadable" {
		field = field[:len(field)/2]
	}
	revision, err := helm.Decode(record, field)
	if r.Record == "failing" {
		err = errors.New("the request failed")
	}
	if err != nil {
		stored.Revisions, stored.Err = nil, err
	} else {
		stored.Revisions = slices.Insert(stored.Revisions, 0, revision)
	}
	b.Stored[id] = stored
}

// addManifest adds one of the stack's own manifests, and its objects.
func (b *builder) addManifest(name string, mapping fields) {
	names, rest := split(mapping)
	manifest := ident.Manifest{Name: name}
	b.decode(rest, &manifest)
	for _, name := range names {
		for _, o := range b.expand(name, mapping[name]) {
			if b.addLive(o); !o.made {
				manifest.Objects = append(manifest.Objects, o.id)
			}
		}
	}
	b.Manifests = append(b.Manifests, manifest)
}

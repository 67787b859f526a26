package simcluster

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"
	helm "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Release is one revision of a Helm release. Only ID is required.
type Release struct {
	ID ident.Release
	// Revision is 1, Status is deployed, Chart is the release's name and Deployed is now, unless they are set.
	Revision int
	Status   helm.Status
	Chart    string
	Deployed time.Time
	// Target is the namespace that it runs in, if that is not where its records are, as with Flux.
	Target string
	// Templates are the rendered manifests, hooks included. CRDs are those of the chart's crds/ folder.
	Templates, CRDs Manifests
	// PassedHooks names the hooks that Helm has recorded as succeeded.
	PassedHooks []string
	Values      M
	// InConfigMap stores the record as Helm's configmap driver does.
	InConfigMap bool
}

func (r Release) namespace() string { return cmp.Or(r.Target, r.ID.Namespace()) }

func isHook(m Manifest) bool {
	return object.Body(m).Text("metadata", "annotations", object.HookAnnotation) != ""
}

// Objects gives the templates as Helm creates them, with its label and annotations. It leaves out the hooks.
func (r Release) Objects() (objects Manifests) {
	for _, m := range r.Templates.In(r.namespace()) {
		if !isHook(m) {
			objects = append(objects, m.Labelled("app.kubernetes.io/managed-by", "Helm").
				Annotated(object.ReleaseNameAnnotation, r.ID.Name()).Annotated(object.ReleaseNamespaceAnnotation, r.namespace()))
		}
	}
	return objects
}

// Record gives the Secret or ConfigMap in which Helm stores the revision.
func (r Release) Record() Manifest {
	stored := r.stored()
	kind, data := object.ConfigMap, encode(stored)
	if !r.InConfigMap {
		kind, data = object.Secret, base64.StdEncoding.EncodeToString([]byte(data))
	}
	record := NewManifest(kind, fmt.Sprintf("sh.helm.release.v1.%s.v%d", stored.Name, stored.Version)).In(r.ID.Namespace()).
		With(data, "data", "release").With(M{
		"owner": "helm", "name": stored.Name, "status": stored.Info.Status.String(), "version": strconv.Itoa(stored.Version),
		"modifiedAt": strconv.FormatInt(stored.Info.LastDeployed.Unix(), 10),
	}, "metadata", "labels")
	if !r.InConfigMap {
		record = record.With("helm.sh/release.v1", "type")
	}
	return record
}

func (r Release) stored() *helm.Release {
	name, at := cmp.Or(r.Chart, r.ID.Name()), helmtime.Time{Time: cmp.Or(r.Deployed, time.Now())}
	stored := &helm.Release{
		Name: r.ID.Name(), Namespace: r.namespace(), Version: max(r.Revision, 1), Config: r.Values,
		Info:  &helm.Info{Status: cmp.Or(r.Status, helm.StatusDeployed), FirstDeployed: at, LastDeployed: at},
		Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: name, Version: "1.0.0"}},
	}
	if stored.Info.Status == helm.StatusUninstalling || stored.Info.Status == helm.StatusUninstalled {
		stored.Info.Deleted = at
	}
	for _, crd := range r.CRDs {
		stored.Chart.Files = append(stored.Chart.Files, &chart.File{Name: "crds/" + crd.ID().Name + ".yaml", Data: []byte(render(crd))})
	}
	for i, m := range r.Templates.In(r.namespace()) {
		path := fmt.Sprintf("%s/templates/%d.yaml", name, i)
		if r.Templates[i].ID().Namespace == "" && m.ID().Namespace != "" {
			m = m.With(withoutKey(object.Body(m).Map("metadata"), "namespace"), "metadata")
		}
		if isHook(m) {
			stored.Hooks = append(stored.Hooks, r.hook(m, path, at))
		} else {
			stored.Manifest += "---\n# Source: " + path + "\n" + render(m)
		}
	}
	return stored
}

func withoutKey(fields M, key string) M {
	fields = with(fields, nil, key)
	delete(fields, key)
	return fields
}

func (r Release) hook(m Manifest, path string, at helmtime.Time) *helm.Hook {
	annotations := object.Body(m).Strings("metadata", "annotations")
	hook := &helm.Hook{Name: m.ID().Name, Kind: m.ID().Kind.Kind, Path: path, Manifest: render(m)}
	hook.Weight, _ = strconv.Atoi(annotations[helm.HookWeightAnnotation]) // Helm takes anything else for zero
	for event := range strings.SplitSeq(annotations[helm.HookAnnotation], ",") {
		hook.Events = append(hook.Events, helm.HookEvent(event))
	}
	for policy := range strings.FieldsFuncSeq(annotations[helm.HookDeleteAnnotation], func(r rune) bool { return r == ',' }) {
		hook.DeletePolicies = append(hook.DeletePolicies, helm.HookDeletePolicy(policy))
	}
	if lists(r.PassedHooks, hook.Name) {
		hook.LastRun = helm.HookExecution{StartedAt: at, CompletedAt: at, Phase: helm.HookPhaseSucceeded}
	}
	return hook
}

func render(m Manifest) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(m), encoder.Close()); err != nil {
		panic(err) // a mistake in a test
	}
	return text.String()
}

// zippers saves the megabyte that each new writer allocates.
var zippers = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return zipper
}}

// encode is Helm's encoding: JSON, then gzip, then base64. Nothing can fail in memory.
func encode(stored *helm.Release) string {
	var zipped bytes.Buffer
	zipper := zippers.Get().(*gzip.Writer)
	defer zippers.Put(zipper)
	zipper.Reset(&zipped)
	_ = json.NewEncoder(zipper).Encode(stored)
	_ = zipper.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes())
}

package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// revisions is Helm's default length of a release's history.
const revisions = 10

// installed gives the objects of some manifests as Helm would have made them, and the release's records.
// Installing ten revisions of each chart with the real Helm would take longer than all the measurements.
func installed(id ident.Release, manifests ...string) (kuberig.Capture, error) {
	objects, err := records(id, manifests...)
	for _, manifest := range manifests {
		o, parseErr := parse(manifest)
		if parseErr != nil {
			return nil, parseErr
		}
		o.SetAnnotations(map[string]string{"meta.helm.sh/release-name": id.Name(), "meta.helm.sh/release-namespace": id.Namespace()})
		o.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
		objects = append(objects, o)
	}
	return objects, err
}

func parse(manifest string) (*unstructured.Unstructured, error) {
	o := &unstructured.Unstructured{}
	return o, yaml.Unmarshal([]byte(manifest), &o.Object)
}

// records gives a release's Namespace and its records, in Helm's encoding.
func records(id ident.Release, manifests ...string) (kuberig.Capture, error) {
	objects := kuberig.Capture{object("Namespace", "", id.Namespace())}
	manifest := kuberig.Stream(manifests...)
	for revision := 1; revision <= revisions; revision++ {
		status := "superseded"
		if revision == revisions {
			status = "deployed"
		}
		var zipped bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed) // the level is valid
		err := json.NewEncoder(zipper).Encode(map[string]any{
			"name": id.Name(), "namespace": id.Namespace(), "version": revision, "manifest": manifest, "info": map[string]any{"status": status},
			"chart": map[string]any{"metadata": map[string]any{"apiVersion": "v2", "name": "made-up", "version": fmt.Sprintf("0.%d.0", revision)}},
		})
		if err = errors.Join(err, zipper.Close()); err != nil {
			return nil, err
		}
		record := object("Secret", id.Namespace(), fmt.Sprintf("sh.helm.release.v1.%s.v%d", id.Name(), revision))
		record.SetLabels(map[string]string{"owner": "helm", "name": id.Name(), "status": status, "version": fmt.Sprint(revision)})
		record.Object["type"] = "helm.sh/release.v1"
		record.Object["stringData"] = map[string]any{"release": base64.StdEncoding.EncodeToString(zipped.Bytes())}
		objects = append(objects, record)
	}
	return objects, nil
}

// heavyCRD defines a kind with about 450 KB of schema, as large as prometheus-operator's. Like those it is mostly
// descriptions that repeat, so that it zips about tenfold.
func heavyCRD(kind, group string, random *rand.Rand) string {
	const fields, sentences, words = 1600, 120, 22
	descriptions := make([]string, sentences)
	for i := range descriptions {
		for range words {
			descriptions[i] += fmt.Sprintf("w%x ", random.IntN(1<<uint(4+random.IntN(24))))
		}
	}
	var b strings.Builder
	plural := strings.ToLower(kind) + "s"
	fmt.Fprintf(&b, "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: %s.%s\n", plural, group)
	fmt.Fprintf(&b, "spec:\n  group: %s\n  scope: Namespaced\n  names: {kind: %s, plural: %s}\n", group, kind, plural)
	b.WriteString("  versions:\n  - name: v1\n    served: true\n    storage: true\n    schema:\n      openAPIV3Schema:\n        type: object\n        properties:\n")
	for i := range fields {
		const indent = "                                "
		fmt.Fprintf(&b, "%[1]sfield%[2]d:\n%[1]s  description: %[3]s\n%[1]s  type: string\n", indent, i, descriptions[random.IntN(sentences)])
	}
	return b.String()
}

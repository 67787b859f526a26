package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func FuzzSplitLikeHelm(f *testing.F) {
	for _, seed := range []string{"", "a", "---\n# Source: a\nb: 1\n---\n\n---\n  c: 2\n  d: 3", "a \r\n---b\n----\n ---\n\v\n---\u00a0\n--- c\n---"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, manifest string) {
		var want []string
		split := releaseutil.SplitManifests(manifest)
		for i := range len(split) {
			if document := split[fmt.Sprint("manifest-", i)]; document != "" {
				want = append(want, document)
			}
		}
		require.Equal(t, want, slices.Collect(documents(manifest)))
	})
}

func TestTheShapesOfRealManifests(t *testing.T) {
	large := "\ndata:\n  text: " + strings.Repeat("x", largeDocument)
	for _, c := range []struct {
		name, manifest string
		want           []Item
	}{
		{"empty documents", "---\n# Source: a\n---\nnull\n---\n{}", nil},
		{"a generated name", "{kind: Pod, metadata: {generateName: a-}}", nil},
		{
			"lists", "{kind: List, items: [{kind: SecretList, apiVersion: v1, items: [{metadata: {name: a, namespace: b}}]}]}",
			[]Item{{ID: object.Secret.Object("b", "a")}},
		},
		{
			"a kind that only ends in List", "{apiVersion: a.test/v1, kind: AllowList, metadata: {name: a}}",
			[]Item{{ID: ident.ParseKind("AllowList.a.test").Object("", "a")}},
		},
		{
			"a removed API version", "{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: a}}",
			[]Item{{ID: object.Ingress.Object("", "a"), LoadBalancer: true}},
		},
		{
			"a large document's head", "apiVersion: v1\nkind: Secret" + large + "\nmetadata:\n# a\n  name: a\n  annotations: {helm.sh/resource-policy: keep}",
			[]Item{{ID: object.Secret.Object("", "a"), Keep: true}},
		},
		{
			"a head that needs an anchor in the body", "apiVersion: v1\nkind: Secret" + large + "\n  name: &name a\nmetadata: {name: *name}",
			[]Item{{ID: object.Secret.Object("", "a")}},
		},
		{
			"a large body that matters", "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {type: LoadBalancer}" + large,
			[]Item{{ID: object.Service.Object("", "a"), LoadBalancer: true}},
		},
		{
			"an aggregated role", "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}, aggregationRule: {}}",
			[]Item{{ID: object.ClusterRole.Object("", "a"), Aggregated: true}},
		},
	} {
		got, ok := items(c.manifest)
		assert.True(t, ok, c.name)
		assert.Equal(t, c.want, got, c.name)
	}
}

// A chart with 4 MB of CRDs.
func BenchmarkDecodeALargeRecord(b *testing.B) {
	var schema, manifest strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&schema, "  field%d:\n    type: string\n    description: Some words on what this field is for.\n", i)
	}
	for i := range 20 {
		fmt.Fprintf(&manifest, "---\napiVersion: v1\nkind: CustomResourceDefinition\nmetadata: {name: kind%d}\nspec:\n%s", i, schema.String())
	}
	field := zipped(b, content(b, map[string]any{"manifest": manifest.String()}))
	for b.Loop() {
		revision, err := Decode(record, field)
		require.NoError(b, err)
		require.Len(b, revision.Items, 20)
	}
}

package release

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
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

func TestARepeatedDocumentTakesEachRevisionsNamespace(t *testing.T) {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	known := parsed{}

	first, _ := known.items("one/app", manifest)
	second, _ := known.items("two/app", manifest+"\n---\n"+manifest)

	require.Equal(t, []Item{{ID: kube.ConfigMap.Object("one", "a")}}, first)
	require.Equal(t, slices.Repeat([]Item{{ID: kube.ConfigMap.Object("two", "a")}}, 2), second)
}

// Ten revisions of a chart with 4 MB of CRDs, one of which changes each time.
func BenchmarkTenLargeRevisions(b *testing.B) {
	var schema strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&schema, "  field%d:\n    type: string\n    description: Some words on what this field is for.\n", i)
	}
	var records []*kube.Object
	for revision := range 10 {
		var manifest strings.Builder
		for i := revision; i < revision+20; i++ {
			fmt.Fprintf(&manifest, "---\nkind: CustomResourceDefinition\nmetadata: {name: kind%d}\nspec:\n%s", i, schema.String())
		}
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		require.NoError(b, json.NewEncoder(w).Encode(map[string]any{"name": "app", "info": map[string]any{}, "manifest": manifest.String()}))
		require.NoError(b, w.Close())
		records = append(records, stored(zipped.Bytes()))
	}
	for b.Loop() {
		known := parsed{}
		for _, record := range records {
			content, err := decode("shop/app", record, known)
			require.NoError(b, err)
			require.Len(b, content.Items, 20)
		}
	}
}

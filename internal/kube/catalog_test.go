package kube

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// discoveryOf answers as aggregated discovery does. It leaves out one group, and marks another as stale.
func discoveryOf(missing, stale string) http.HandlerFunc {
	readOnly := ident.ParseKind("Reading.metrics.test")
	return func(w http.ResponseWriter, r *http.Request) {
		var list discoveryv2.APIGroupDiscoveryList
		groups := map[string][]discoveryv2.APIResourceDiscovery{}
		for _, kind := range append([]ident.Kind{widgets.Kind, object.Event, readOnly}, essentials...) {
			verbs := []string{"list", "delete"}
			if kind == readOnly {
				verbs = verbs[:1]
			}
			groups[kind.Group] = append(groups[kind.Group], discoveryv2.APIResourceDiscovery{
				Resource: strings.ToLower(kind.Kind) + "s", ResponseKind: &metav1.GroupVersionKind{Kind: kind.Kind}, Scope: discoveryv2.ScopeNamespace, Verbs: verbs,
			})
		}
		for group, resources := range groups {
			version := discoveryv2.APIVersionDiscovery{Version: "v1", Resources: resources}
			if group == stale {
				version.Freshness = discoveryv2.DiscoveryFreshnessStale
			}
			if group != missing && (group == "") == (r.URL.Path == "/api") {
				list.Items = append(list.Items, discoveryv2.APIGroupDiscovery{
					ObjectMeta: metav1.ObjectMeta{Name: group}, Versions: []discoveryv2.APIVersionDiscovery{version},
				})
			}
		}
		w.Header().Set("Content-Type", discovery.AcceptV2)
		_ = json.NewEncoder(w).Encode(list)
	}
}

const noGroup = "-"

func TestDiscoveryListsWhatCanBeListedAndDeleted(t *testing.T) {
	catalog, err := serve(t, discoveryOf(noGroup, noGroup)).Discover(t.Context())

	require.NoError(t, err)
	assert.Contains(t, catalog.Resources, widgets)
	assert.Len(t, catalog.Resources, len(essentials)+1)
	assert.Empty(t, catalog.Down)
}

func TestASickGroupIsNamed(t *testing.T) {
	catalog, err := serve(t, discoveryOf(noGroup, "example.test")).Discover(t.Context())

	require.NoError(t, err)
	assert.NotContains(t, catalog.Resources, widgets)
	assert.Equal(t, map[string]string{"example.test": "v1.example.test"}, catalog.Down)
}

func TestDiscoveryThatLagsIsNotBelieved(t *testing.T) {
	lagging := discoveryOf("storage.k8s.io", noGroup)
	_, err := serve(t, lagging).Discover(t.Context())
	assert.ErrorIs(t, err, errUndiscovered)

	_, err = serve(t, discoveryOf(noGroup, "apps")).Discover(t.Context())
	assert.ErrorContains(t, err, "apps/v1")

	_, err = serve(t, lagging, lagging, discoveryOf(noGroup, noGroup)).Discover(t.Context())
	assert.NoError(t, err, "it caught up by the second try")
}

package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

var errUndiscovered = errors.New("the API server does not list all of its own kinds yet")

// essentials has one kind from each of Kubernetes' own groups that the rules rely on.
var essentials = []ident.Kind{
	object.Secret, object.Deployment, object.Job, object.Ingress, object.ClusterRole, object.CRD,
	object.PDB, object.StorageClass, object.ValidatingWebhooks, object.APIService,
}

// Catalog is what the API server serves.
type Catalog struct {
	// Resources lists the kinds whose objects can be both listed and deleted, apart from events.
	Resources []object.Resource
	// Down maps each group whose discovery failed to the name of its APIService.
	Down map[string]string
	// Caller is the user name and the groups by which the API server knows us. It is empty if the server does not say.
	Caller []string
}

// Discover asks the API server afresh. It fails if discovery leaves out one of Kubernetes' own kinds, as it
// can for a while after a restart.
func (c *Client) Discover(ctx context.Context) (Catalog, error) {
	catalog, err := call(ctx, c.discover)
	if err != nil {
		return Catalog{}, &Error{Verb: "discover", Err: err}
	}
	catalog.Caller = c.caller(ctx)
	return catalog, nil
}

// caller asks for a SelfSubjectReview, which stores nothing. Kubernetes serves that to everybody from 1.28 on.
func (c *Client) caller(ctx context.Context) []string {
	var review authenticationv1.SelfSubjectReview
	data, err := call(ctx, func(ctx context.Context) ([]byte, error) {
		request := c.rest.Post().AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").SetHeader("Content-Type", whole)
		return request.Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`)).Do(ctx).Raw()
	})
	if err != nil || json.Unmarshal(data, &review) != nil {
		return nil
	}
	return append([]string{review.Status.UserInfo.Username}, review.Status.UserInfo.Groups...)
}

func (c *Client) discover(ctx context.Context) (Catalog, error) {
	catalog := Catalog{Down: map[string]string{}}
	lists, err := c.discovery.ServerPreferredResourcesWithContext(ctx)
	if failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err); partial {
		for version, cause := range failed {
			if object.BuiltIn(ident.Kind{Group: version.Group}) {
				return catalog, cause
			}
			catalog.Down[version.Group] = version.Version + "." + version.Group
		}
	} else if err != nil {
		return catalog, err
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return catalog, err
		}
		for _, r := range list.APIResources {
			kind := ident.Kind{Group: version.Group, Kind: r.Kind}
			isEvent := kind.Kind == object.Event.Kind && object.BuiltIn(kind)
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") && !isEvent {
				catalog.Resources = append(catalog.Resources, object.Resource{
					Kind: kind, Version: version.Version, Plural: r.Name, ShortNames: r.ShortNames, Namespaced: r.Namespaced,
				})
			}
		}
	}
	for _, essential := range essentials {
		if !slices.ContainsFunc(catalog.Resources, func(r object.Resource) bool { return r.Kind == essential }) {
			return catalog, errUndiscovered
		}
	}
	return catalog, nil
}

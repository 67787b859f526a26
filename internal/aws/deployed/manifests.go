package deployed

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// inClusterTypes are those of CDK's resources that stand for nothing but objects in a cluster.
var inClusterTypes = []string{awsname.CDKManifest, awsname.CDKChart, awsname.CDKPatch, awsname.CDKObjectValue}

// createFailed is the physical id that CDK's Provider framework gives a resource whose Create failed. It ignores that one's Delete.
const createFailed = "AWSCDK::CustomResourceProviderFramework::CREATE_FAILED"

// ManifestSearch says which manifests are wanted.
type ManifestSearch struct {
	Cluster string
	// Teardown is the logical id of the cluster's teardown, if the stack has one. A manifest that names its cluster with
	// the same expression is on the same cluster, even if only CloudFormation can evaluate that, as it is with Fn::ImportValue.
	Teardown string
	// Nested includes the stacks that are nested in this one.
	Nested bool
}

// Manifests lists the stack's manifests on a cluster, in an order that does not change. It leaves out those that
// CloudFormation has not created, or has already deleted, since an object of such a name is somebody else's.
func (s *Stack) Manifests(ctx context.Context, search ManifestSearch) ([]ident.Manifest, error) {
	return s.manifests(ctx, search, s.Resources[search.Teardown].Properties["ClusterName"])
}

// manifests takes the teardown's expression for the cluster. It reads the nested stacks first, since their outputs may name the cluster.
func (s *Stack) manifests(ctx context.Context, search ManifestSearch, cluster any) (found []ident.Manifest, err error) {
	if search.Nested {
		if found, err = s.nestedManifests(ctx, search, cluster); err != nil {
			return nil, err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.Resources)) {
		r := s.Resources[id]
		if r.Type == awsname.CDKManifest && s.applied(id) && s.names(r.Properties["ClusterName"], search.Cluster, cluster) {
			found = append(found, ident.Manifest{Name: id, Objects: s.objectsIn(r.Properties["Manifest"]), Retained: s.fate(id) != Goes})
		}
	}
	return found, nil
}

// nestedManifests names each after its nested stack too, as in "Apps.Ingress", since two templates may have the same logical id.
func (s *Stack) nestedManifests(ctx context.Context, search ManifestSearch, cluster any) (found []ident.Manifest, _ error) {
	if len(References(cluster)) > 0 { // a logical id means nothing in another template
		cluster = nil
	}
	for id, err := range s.readNested(ctx) {
		if err != nil {
			return nil, err
		}
		inside, err := s.nested[id].manifests(ctx, search, cluster)
		if err != nil {
			return nil, err
		}
		for _, m := range inside {
			m.Name, m.Retained = id+"."+m.Name, m.Retained || s.fate(id) != Goes
			found = append(found, m)
		}
	}
	return found, nil
}

// ClusterAround names the cluster that a chart, a manifest or a patch is in. It is empty for any other resource, and if only CloudFormation knows.
func (s *Stack) ClusterAround(ctx context.Context, id string) (string, error) {
	if !slices.Contains(inClusterTypes, s.Resources[id].Type) {
		return "", nil
	}
	for _, err := range s.readNested(ctx) { // their outputs may name the cluster
		if err != nil {
			return "", err
		}
	}
	value, _ := s.Resolve(s.Resources[id].Properties["ClusterName"])
	name, _ := value.(string)
	return name, nil
}

// applied reports whether a manifest's objects have been created, and CloudFormation has not deleted them.
func (s *Stack) applied(id string) bool {
	over := []types.ResourceStatus{types.ResourceStatusCreateFailed, types.ResourceStatusDeleteComplete}
	return s.Values[id] != nil && s.Values[id] != createFailed && !slices.Contains(over, s.statuses[id])
}

// names reports whether an expression gives a name, or is the same as one that is known to.
func (s *Stack) names(expression any, name string, known any) bool {
	if value, err := s.Resolve(expression); err == nil {
		return value == name
	}
	return reflect.DeepEqual(expression, known)
}

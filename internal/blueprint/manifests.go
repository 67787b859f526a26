package blueprint

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
)

// chooseManifests has a delete read the stack's manifests, if it has any, so that the teardown can put their objects in order.
// It leaves it to that delete to tell which are on this cluster.
func (d *drafter) chooseManifests() {
	manifests := filter(d.inStack(d.Stack), func(r *Resource) bool { return r.is(awsname.CDKManifest) })
	switch {
	case slices.ContainsFunc(manifests, func(r *Resource) bool { return r.Stack != d.Stack }):
		d.design.readManifests = properties.ManifestsNested
	case len(manifests) > 0:
		d.design.readManifests = properties.ManifestsInStack
	}
	d.design.acting[properties.ReadManifests] = orNil(d.design.readManifests)
}

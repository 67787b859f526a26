package simcluster

import (
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helm "helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// The methods in this file are for a test's own goroutine, and fail the test on an error.
// They take objects by their exact names, such as "Ingress.networking.k8s.io/shop/web".

func (c *Cluster) must(err error) {
	c.t.Helper()
	require.NoError(c.t, err)
}

// ID reads an exact name. It panics if that is malformed.
func ID(exact string) ident.Object {
	id, err := ident.ParseObject(exact)
	if err != nil {
		panic(err)
	}
	return id
}

// Install is InstallRelease for a chart that consists of these templates.
func (c *Cluster) Install(id ident.Release, templates ...Part) {
	c.t.Helper()
	c.InstallRelease(Release{ID: id, Templates: Join(templates...)})
}

// InstallRelease does what "helm upgrade --install --create-namespace --take-ownership" does, and lets the cluster settle.
// It runs no hooks, and leaves in place the objects that only earlier revisions hold.
func (c *Cluster) InstallRelease(r Release) {
	c.t.Helper()
	for _, record := range c.Records(r.ID) {
		revision, _ := strconv.Atoi(record.Labels["version"]) // Record wrote it
		r.Revision = max(r.Revision, revision+1)
		if r.Status == "" && record.Labels["status"] == helm.StatusDeployed.String() {
			c.must(c.Patch(record.ID, M{"metadata": M{"labels": M{"status": helm.StatusSuperseded}}}))
		}
	}
	c.ApplyAs("helm", r.CRDs, r.Objects(), r.Record())
}

// Apply creates objects as kubectl would, with their namespaces, and lets the cluster settle.
// An object that exists is patched. One that names no namespace goes into "default".
func (c *Cluster) Apply(parts ...Part) {
	c.t.Helper()
	c.ApplyAs("kubectl-client-side-apply", parts...)
}

// ApplyAs is Apply by another field manager: "eks" for an add-on, or any other name for an operator.
func (c *Cluster) ApplyAs(manager string, parts ...Part) {
	c.t.Helper()
	manifests := Join(parts...).In("default")
	slices.SortStableFunc(manifests, func(a, b Manifest) int { return CreationOrder(a) - CreationOrder(b) })
	for _, m := range manifests {
		resource, _ := c.Resource(m.ID().Kind)
		id := scoped(resource, m.ID())
		if id.Namespace != "" && c.Get(object.Namespace.Object("", id.Namespace)) == nil {
			_, err := c.Create("kubectl-create", Namespace(id.Namespace))
			c.must(err)
		}
		_, err := c.Create(manager, m)
		if apierrors.IsAlreadyExists(err) {
			err = c.Patch(id, m.In(id.Namespace))
		}
		require.NoError(c.t, err, id.Exact())
	}
	c.Settle()
}

// CreationOrder ranks a manifest, so that containers come before their contents and webhooks last.
func CreationOrder(m Manifest) int {
	switch kind := m.ID().Kind; {
	case object.CascadesDelete(kind):
		return 0
	case slices.Contains(object.Registrations, kind):
		return 2
	}
	return 1
}

// Object gives an object that has to exist.
func (c *Cluster) Object(exact string) *Object {
	c.t.Helper()
	o := c.Get(ID(exact))
	require.NotNil(c.t, o, "%s does not exist", exact)
	return o
}

// Own gives an existing object an owner, as an operator that adopts it does.
func (c *Cluster) Own(dependent, owner string) {
	c.t.Helper()
	c.must(Adopt(c, c.Object(dependent), c.Object(owner)))
}

// Adopt adds an owner reference to an existing object.
func Adopt(w World, dependent, owner *Object) error {
	references := L{owner.Reference()}
	for _, reference := range dependent.OwnerReferences {
		references = append(references, reference)
	}
	return w.Patch(dependent.ID, M{"metadata": M{"ownerReferences": references}})
}

// Backdate makes an object look as if it had been created at another time.
func (c *Cluster) Backdate(id ident.Object, created time.Time) {
	c.t.Helper()
	c.update(byStandIn, c.Object(id.Exact()), func(o *Object) { o.CreationTimestamp = metav1.NewTime(created) })
}

// Exists reports whether an object is there, even if it is being deleted.
func (c *Cluster) Exists(exact string) bool { return c.Get(ID(exact)) != nil }

// Intact reports whether an object is there and nobody has asked to delete it.
func (c *Cluster) Intact(exact string) bool { return c.Get(ID(exact)).Live() }

// Records lists a release's Helm records.
func (c *Cluster) Records(id ident.Release) []*Object {
	return slices.DeleteFunc(slices.Concat(c.All(object.Secret), c.All(object.ConfigMap)), func(o *Object) bool {
		return o.Labels["owner"] != "helm" || ident.NewRelease(o.Namespace, o.Labels["name"]) != id
	})
}

// Installed reports whether the release has any Helm record.
func (c *Cluster) Installed(id ident.Release) bool { return len(c.Records(id)) > 0 }

// When finds the first change of a sort to an object.
func (c *Cluster) When(what What, exact string) Change {
	c.t.Helper()
	history, id := c.History(), ID(exact)
	i := slices.IndexFunc(history, func(change Change) bool { return change.What == what && change.Object.ID == id })
	require.GreaterOrEqual(c.t, i, 0, "%s was never %s", exact, what)
	return history[i]
}

// AssertOrder checks that each object was gone before the next one's deletion began.
func (c *Cluster) AssertOrder(objects ...string) {
	c.t.Helper()
	for i, later := range objects[1:] {
		assert.Less(c.t, c.When(Gone, objects[i]).Version, c.When(Doomed, later).Version, "%s must be gone before %s is deleted", objects[i], later)
	}
}

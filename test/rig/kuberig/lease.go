package kuberig

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// idle holds the clusters that no test is using. There are never more than tests run at once.
var idle struct {
	sync.Mutex
	clusters []*Cluster
}

// Main runs a package's tests and then stops the clusters they leased. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	for _, c := range idle.clusters {
		c.Stop()
	}
}

// Fixture is an empty cluster that one test has to itself. Its methods fail that test on an error.
// Objects are given by their exact names.
type Fixture struct {
	*Cluster
	T testing.TB
}

// Lease lends a cluster until the test ends, or skips the test if the tools are missing.
func Lease(t testing.TB) *Fixture {
	t.Helper()
	host.Need(t, Tools...)
	var c *Cluster
	idle.Lock()
	if n := len(idle.clusters); n > 0 {
		c, idle.clusters = idle.clusters[n-1], idle.clusters[:n-1]
	}
	idle.Unlock()
	if c == nil {
		var err error
		c, err = Start(t.Context(), Options{})
		require.NoError(t, err)
	}
	t.Cleanup(func() {
		if !assert.NoError(t, c.Reset(context.Background())) {
			c.Stop()
			return
		}
		idle.Lock()
		defer idle.Unlock()
		idle.clusters = append(idle.clusters, c)
	})
	return &Fixture{Cluster: c, T: t}
}

func (f *Fixture) must(err error) {
	f.T.Helper()
	require.NoError(f.T, err)
}

// Chart writes a chart from file names and contents, and returns its path.
func (f *Fixture) Chart(files map[string]string) string {
	f.T.Helper()
	dir := f.T.TempDir()
	f.must(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: inline\nversion: 1.0.0\n"), 0o600))
	for name, content := range files {
		f.must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		f.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

// InstallRelease installs or upgrades a release and waits for the cluster to settle.
func (f *Fixture) InstallRelease(r Release) {
	f.T.Helper()
	f.must(f.Cluster.Install(f.T.Context(), r))
	f.must(f.Settle(f.T.Context()))
}

// Install is InstallRelease for a chart and values.
func (f *Fixture) Install(id ident.Release, chart string, set ...string) {
	f.T.Helper()
	f.InstallRelease(Release{ID: id, Chart: chart, Set: set})
}

// InstallYAML is InstallRelease for a chart that consists of these documents.
func (f *Fixture) InstallYAML(id ident.Release, documents ...string) {
	f.T.Helper()
	f.Install(id, f.Chart(map[string]string{"templates/all.yaml": Stream(documents...)}))
}

// Apply creates or updates objects by hand.
func (f *Fixture) Apply(documents ...string) {
	f.T.Helper()
	f.must(f.Cluster.Apply(f.T.Context(), Stream(documents...)))
	f.must(f.Settle(f.T.Context()))
}

// Patch sends a merge patch.
func (f *Fixture) Patch(exact, patch string) {
	f.T.Helper()
	objects, name, err := f.Resource(exact)
	f.must(err)
	_, err = objects.Patch(f.T.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "test"})
	f.must(err)
}

// Delete asks for an object's deletion and does not wait.
func (f *Fixture) Delete(exact string) {
	f.T.Helper()
	objects, name, err := f.Resource(exact)
	f.must(err)
	f.must(objects.Delete(f.T.Context(), name, metav1.DeleteOptions{}))
}

// Exists reports whether an object is there, even if it is being deleted.
func (f *Fixture) Exists(exact string) bool {
	f.T.Helper()
	_, err := f.Get(f.T.Context(), exact)
	if apierrors.IsNotFound(err) {
		return false
	}
	f.must(err)
	return true
}

// Intact reports whether an object is there and nobody has asked to delete it.
func (f *Fixture) Intact(exact string) bool {
	f.T.Helper()
	o, err := f.Get(f.T.Context(), exact)
	if apierrors.IsNotFound(err) {
		return false
	}
	f.must(err)
	return o.GetDeletionTimestamp() == nil
}

// Installed reports whether the release has any Helm record.
func (f *Fixture) Installed(id ident.Release) bool {
	f.T.Helper()
	installed, err := f.Cluster.Installed(f.T.Context(), id)
	f.must(err)
	return installed
}

// Contents lists what has been added to the cluster, but for namespaces' default service accounts.
func (f *Fixture) Contents() Inventory {
	f.T.Helper()
	added, err := f.Added(f.T.Context())
	f.must(err)
	for name, o := range added {
		if name == "ServiceAccount/"+o.Namespace+"/default" {
			delete(added, name)
		}
	}
	return added
}

// When waits for a change to an object, and returns it.
func (f *Fixture) When(change Change, exact string) Event {
	f.T.Helper()
	event, err := f.Timeline.When(f.T.Context(), change, exact)
	f.must(err)
	return event
}

// AssertOrder checks that each object was gone before the next one's deletion began.
func (f *Fixture) AssertOrder(objects ...string) {
	f.T.Helper()
	for _, exact := range objects {
		require.False(f.T, f.Exists(exact), "%s is still there", exact)
	}
	for i, later := range objects[1:] {
		assert.Less(f.T, f.When(Gone, objects[i]).Revision, f.When(Doomed, later).Revision, "%s must be gone before %s is deleted", objects[i], later)
	}
}

// Eventually waits for a condition.
func (f *Fixture) Eventually(what string, check func(context.Context) error) {
	f.T.Helper()
	f.must(until(f.T.Context(), what, check))
}

// AwaitCondition waits until an object exists and a condition in its status, such as Ready, is true.
func (f *Fixture) AwaitCondition(exact, condition string) {
	f.T.Helper()
	f.Eventually(exact+" to be "+condition, func(ctx context.Context) error {
		o, err := f.Get(ctx, exact)
		if err != nil {
			return err
		}
		var seen struct {
			Status struct{ Conditions []metav1.Condition }
		}
		text, _ := o.MarshalJSON() // it was read from JSON
		if err := json.Unmarshal(text, &seen); err != nil || meta.IsStatusConditionTrue(seen.Status.Conditions, condition) {
			return err
		}
		return fmt.Errorf("its conditions are %v", seen.Status.Conditions)
	})
}

// As gives the configuration of a user who has only these RBAC rules, written in YAML, across the cluster.
func (f *Fixture) As(user, rules string) *rest.Config {
	f.T.Helper()
	f.Apply(ClusterRole(user, rules), ClusterRoleBinding(user, "{kind: User, name: "+user+", apiGroup: rbac.authorization.k8s.io}"))
	config := rest.CopyConfig(f.Config)
	config.Impersonate.UserName = user
	return config
}

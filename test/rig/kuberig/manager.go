package kuberig

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// No endpoints controller runs and no pod gets an address, so a dead webhook or APIService never makes
// the API server dial anything.
const controllers = "garbagecollector,namespace,pvc-protection,pv-protection,deployment,replicaset," +
	"statefulset,daemonset,job,serviceaccount,ttl-after-finished,clusterrole-aggregation,disruption"

// forPrograms are added where real programs run, whose webhooks have to be reached and whose nodes come and go.
const forPrograms = ",endpoint,endpointslice,podgc"

// RestartManager starts a new kube-controller-manager, whose garbage collector knows exactly the kinds served now.
// A running one looks for changes only every 30 s.
func (c *Cluster) RestartManager(ctx context.Context) error {
	c.manager.Stop()
	return c.startManager(ctx)
}

func (c *Cluster) startManager(ctx context.Context) (err error) {
	enabled := controllers
	if c.runsPrograms() {
		enabled += forPrograms
	}
	c.manager, err = c.spawn("kube-controller-manager", "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--controllers="+enabled, fmt.Sprintf("--kube-api-qps=%d", ControllerQPS), fmt.Sprintf("--kube-api-burst=%d", ControllerQPS*3/2))
	if err != nil {
		return err
	}
	// Only a working garbage collector completes a foreground delete.
	probes := c.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if _, err := probes.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := probes.Delete(ctx, "probe", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}); err != nil {
		return err
	}
	return until(ctx, "the controller manager", func(ctx context.Context) error {
		if err := c.exited("kube-controller-manager", c.manager); err != nil {
			return err
		}
		if _, err := probes.Get(ctx, "probe", metav1.GetOptions{}); err == nil {
			return errors.New("the probe has not been collected")
		}
		for _, namespace := range []string{"default", "kube-system", "kube-public", "kube-node-lease"} {
			if _, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}

// mappings holds the latest definition of each custom kind, which the garbage collector may have learnt.
type mappings struct {
	sync.Mutex
	known map[ident.Kind]mapping
}

type mapping struct{ plural, scope string }

// dropStaleMappings restarts the manager if a kind has come back with another scope or plural, as it can
// when tests share a cluster. The collector would look for its objects in the old place, and take them for gone.
func (c *Cluster) dropStaleMappings(ctx context.Context) error {
	c.mappings.Lock()
	defer c.mappings.Unlock()
	crds, err := c.Dynamic.Resource(definitions).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	stale := false
	for _, crd := range crds.Items {
		spec := func(path ...string) string {
			value, _, _ := unstructured.NestedString(crd.Object, append([]string{"spec"}, path...)...) // the API server requires these
			return value
		}
		kind, now := ident.Kind{Group: spec("group"), Kind: spec("names", "kind")}, mapping{spec("names", "plural"), spec("scope")}
		if before, ok := c.mappings.known[kind]; ok && before != now {
			stale = true
		}
		c.mappings.known[kind] = now
	}
	if !stale {
		return nil
	}
	return c.RestartManager(ctx)
}

// Package kuberig runs a real Kubernetes control plane on loopback: etcd, kube-apiserver and
// kube-controller-manager. A kubelet and the controllers that charts would run are stood in for,
// unless Options.Programs has real ones run.
// It imports no product code but ident, so that it can judge the product independently.
package kuberig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// Tools lists the programs that a Cluster runs.
var Tools = []string{"etcd", "kube-apiserver", "kube-controller-manager", "helm"}

// patience bounds every wait in the rig. It is generous because test machines are often busy.
const patience = 90 * time.Second

// ControllerQPS is kube-controller-manager's --kube-api-qps. At its default of 20, the garbage collector
// would set the pace of every test.
const ControllerQPS = 500

// Options configures Start.
type Options struct {
	// TokenWebhookURL is a loopback URL that answers TokenReviews for tokens other than the admin's.
	TokenWebhookURL string
	// CountRequests turns on the audit log that Requests reads.
	CountRequests bool
	// DefaultStreams keeps the API server's own limit of requests on a connection, as a measurement should.
	DefaultStreams bool
	// Programs gives, by image, what runs for a pod. If there are any, no stand-in controller runs, and the cluster has
	// what real ones need: kube-scheduler, ready Nodes, and EndpointSlices with addresses from PodRange.
	Programs map[string]Program
}

// Cluster is a running control plane.
type Cluster struct {
	URL string
	// CA is the server's certificate chain, in PEM.
	CA []byte
	// Config, Kubeconfig and the clients all act as an administrator.
	Config     *rest.Config
	Kubeconfig string
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Timeline   *Timeline

	options   Options
	dir       string
	ports     ports
	meta      metadata.Interface
	etcd      *host.Process
	apiserver *host.Process
	manager   *host.Process
	scheduler *host.Process
	kubelet   *kubelet
	builtIn   servedKinds
	baseline  Inventory
	mappings  mappings
	balancers loadBalancers

	// life ends with Stop. lease ends with Reset too, and bounds the stand-in controllers.
	life     context.Context
	end      context.CancelFunc
	lease    context.Context
	endLease context.CancelFunc
	standIns sync.WaitGroup
}

// Start runs a control plane with the standard stand-in controllers, and returns once it works.
func Start(ctx context.Context, options Options) (c *Cluster, err error) {
	const attempts = 3 // another program can take a free port first
	for range attempts {
		c = &Cluster{options: options, mappings: mappings{known: map[ident.Kind]mapping{}}}
		c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
		if err = c.start(ctx); err == nil {
			return c, nil
		}
		c.Stop()
		if !errors.Is(err, errExited) {
			break
		}
	}
	return nil, err
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "kuberig-"); err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(c.dir, "admin.kubeconfig")
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	c.kubelet = startKubelet(c)
	if c.runsPrograms() {
		if err := c.startScheduling(ctx); err != nil {
			return err
		}
	}
	c.Timeline = &Timeline{cluster: c}
	if err := c.Timeline.follow(ctx); err != nil {
		return err
	}
	if c.builtIn, err = c.kinds(); err != nil {
		return err
	}
	if c.baseline, err = c.inventory(ctx, c.builtIn); err != nil {
		return err
	}
	c.beginLease()
	return nil
}

func (c *Cluster) beginLease() {
	c.lease, c.endLease = context.WithCancel(c.life)
	if !c.runsPrograms() {
		c.Run(c.standardControllers()...)
	}
}

func (c *Cluster) runsPrograms() bool { return len(c.options.Programs) > 0 }

// Stop ends every process and removes their files.
func (c *Cluster) Stop() {
	c.end()
	if c.kubelet != nil {
		c.kubelet.awaitContainers()
	}
	for _, p := range []*host.Process{c.scheduler, c.manager, c.apiserver, c.etcd} {
		if p != nil {
			p.Stop()
		}
	}
	_ = os.RemoveAll(c.dir) // it is in the temporary folder anyway
}

// until polls until check returns nil, and otherwise reports its last error.
func until(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		if errors.Is(err, errExited) {
			return false, err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

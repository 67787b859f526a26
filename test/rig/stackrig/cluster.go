package stackrig

import (
	"context"
	"crypto/rand"

	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// Cluster is a control plane that has the rig review its EKS tokens.
type Cluster struct {
	*kuberig.Cluster
	// Server is what DescribeCluster will give. Attach reads it.
	Server awsrig.APIServer
	rig    *Rig
}

// StartCluster runs a control plane. The caller must call Stop.
func (r *Rig) StartCluster(ctx context.Context, options kuberig.Options) (*Cluster, error) {
	name := rand.Text()
	options.TokenWebhookURL = r.TokenWebhookURL(name)
	c, err := kuberig.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Cluster{Cluster: c, Server: awsrig.APIServer{Name: name, Endpoint: c.URL, CA: c.CA}, rig: r}, nil
}

// Attach makes this the EKS cluster of that name, which need not exist yet. Until the next Reset, its
// stand-in load balancer controller makes load balancers in that cluster's VPC.
func (c *Cluster) Attach(ctx context.Context, name string) error {
	balancers := c.rig.LoadBalancers(name)
	c.OnLoadBalancers(balancers.create, balancers.remove)
	return c.rig.ServeCluster(ctx, name, c.Server)
}

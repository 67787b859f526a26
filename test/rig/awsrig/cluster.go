package awsrig

import (
	"context"
	"net/http"
	"time"
)

// APIServer is a local Kubernetes API server.
type APIServer struct {
	// Name is the one that was given to TokenWebhookURL.
	Name     string
	Endpoint string
	CA       []byte
	// AccessLag is how long a new access entry takes to have effect.
	AccessLag time.Duration
}

// TokenWebhookURL is where the API server of that name has its tokens reviewed. A token passes if it is
// a fresh EKS token, signed for a cluster that this server serves, by the administrator or by a role
// with an access entry.
func (a *AWS) TokenWebhookURL(server string) string { return a.URL() + "/_rig/token-reviews/" + server }

// ServeCluster makes DescribeCluster give this API server for the EKS cluster of that name, now or once it exists.
func (a *AWS) ServeCluster(ctx context.Context, cluster string, server APIServer) error {
	return a.moto.control(ctx, http.MethodPut, "clusters/"+cluster, map[string]any{
		"name": server.Name, "endpoint": server.Endpoint, "authority": server.CA, "access_lag": server.AccessLag.Seconds(),
	}, nil)
}

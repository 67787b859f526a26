// Package eksauth reaches an EKS cluster with AWS credentials alone: no kubeconfig and no helper program.
// It imports awsx, the EKS and STS clients and client-go, but no Helm.
package eksauth

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"k8s.io/client-go/rest"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// ErrClusterNotFound means that the EKS API itself said so. A wrong name or region looks the same.
var ErrClusterNotFound = errors.New("EKS has no such cluster")

// Config describes the cluster in cfg's region. Clients made from the result share one token, which is
// renewed before it expires and after a 401, so they can be kept for as long as cfg's credentials work.
func Config(ctx context.Context, cfg aws.Config, clusterName string) (*rest.Config, error) {
	out, err := eks.NewFromConfig(cfg).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &clusterName})
	switch {
	case awsx.HasCode(err, "ResourceNotFoundException"):
		return nil, fmt.Errorf("%w: %s in %s", ErrClusterNotFound, clusterName, cfg.Region)
	case err != nil:
		return nil, fmt.Errorf("describe cluster %s: %w", clusterName, err)
	}
	cluster := out.Cluster
	if cluster == nil || cluster.CertificateAuthority == nil || !strings.HasPrefix(aws.ToString(cluster.Endpoint), "https://") {
		return nil, fmt.Errorf("cluster %s has no https endpoint: it may still be being created", clusterName)
	}
	ca, err := base64.StdEncoding.DecodeString(aws.ToString(cluster.CertificateAuthority.Data))
	if err != nil {
		return nil, fmt.Errorf("read the certificate authority of cluster %s: %w", clusterName, err)
	}
	signer, err := signerOf(ctx, cfg)
	if err != nil {
		return nil, err
	}
	tokens := newTokenSource(signer, clusterName)
	return &rest.Config{
		Host:            *cluster.Endpoint,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		WrapTransport:   func(next http.RoundTripper) http.RoundTripper { return transport{next, tokens} },
	}, nil
}

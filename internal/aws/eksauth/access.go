package eksauth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	authorization "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// accessTimeout turns a missing route, which only ever hangs, into an answer.
const accessTimeout = 20 * time.Second

// neededRights is a sample of what a teardown does, which only a cluster-wide administrator has in full.
var neededRights = []authorization.ResourceAttributes{
	{Verb: "list", Resource: "secrets"},
	{Verb: "delete", Resource: "namespaces"},
	{Verb: "delete", Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"},
}

// CheckAccess shows, without changing anything, that cfg's identity can reach the cluster from here and
// administer it. Its errors are named with a report code: BadInput means that there is no such cluster.
func CheckAccess(ctx context.Context, cfg aws.Config, clusterName string) error {
	ctx, cancel := context.WithTimeout(ctx, accessTimeout)
	defer cancel()
	config, err := Config(ctx, cfg, clusterName)
	switch {
	case errors.Is(err, ErrClusterNotFound):
		return failure(report.BadInput, "%w. Check ClusterName and Region", err)
	case awsx.Denied(err):
		return failure(report.AccessDenied, "%w", err)
	case err != nil:
		return failure(report.ClusterUnreachable, "%w. A worker in a VPC needs NAT or an endpoint to reach the EKS API, and STS if it assumes a role", err)
	}
	client, err := authorizationclient.NewForConfig(config)
	if err != nil {
		return failure(report.ClusterError, "connect to cluster %s: %w", clusterName, err)
	}
	const grant = "Give its role an access entry with AmazonEKSClusterAdminPolicy, or map it to system:masters in aws-auth"
	for _, right := range neededRights {
		review, err := client.SelfSubjectAccessReviews().Create(ctx, &authorization.SelfSubjectAccessReview{
			Spec: authorization.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
		}, meta.CreateOptions{})
		switch {
		case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
			return failure(report.AccessDenied, "cluster %s does not let the worker in. %s", clusterName, grant)
		case err != nil:
			return failure(report.ClusterUnreachable,
				"the worker cannot reach cluster %s: %w. A private or restricted endpoint needs the worker in the cluster's VPC", clusterName, err)
		case !review.Status.Allowed:
			return failure(report.AccessDenied, "the worker may not %s %s in cluster %s. %s", right.Verb, right.Resource, clusterName, grant)
		}
	}
	return nil
}

func failure(code report.Code, format string, args ...any) error {
	return awsx.Named(string(code), fmt.Errorf(format, args...))
}

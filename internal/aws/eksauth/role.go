package eksauth

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// sessionName is how the worker appears in CloudTrail and in the cluster's audit log.
const sessionName = "helm-teardown"

// clusterRole is a source of an aws.Config that only this package reads.
type clusterRole string

// WithRole returns a configuration under which Config signs in to the cluster as that role. Calls to AWS,
// DescribeCluster among them, are still made with cfg's own credentials. An empty ARN changes nothing.
func WithRole(cfg aws.Config, arn string) aws.Config {
	if arn != "" {
		cfg.ConfigSources = append(slices.Clone(cfg.ConfigSources), clusterRole(arn))
	}
	return cfg
}

// signerOf is the configuration to sign tokens with. It assumes the role at once, so that a refusal is
// reported as IAM's and not as the cluster's.
func signerOf(ctx context.Context, cfg aws.Config) (aws.Config, error) {
	for _, source := range cfg.ConfigSources {
		role, ok := source.(clusterRole)
		if !ok {
			continue
		}
		provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), string(role), func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = sessionName
		})
		// The cache must renew no later than the token source asks it to.
		cfg.Credentials = aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * credentialsMargin })
		if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
			return cfg, fmt.Errorf("assume role %s: %w", role, err)
		}
		break
	}
	return cfg, nil
}

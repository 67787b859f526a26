// Package stackcmd holds the commands that work on a CloudFormation stack rather than on a cluster:
// status, override, fence and leftovers. It parses flags and prints; package stack does the work.
package stackcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/cli/cliexit"
)

// Commands makes the commands afresh, for the root to add.
func Commands() []*cobra.Command {
	return []*cobra.Command{statusCommand(), overrideCommand(), fenceCommand(), leftoversCommand()}
}

// target is the flags that choose a stack.
type target struct{ stack, cluster, region, profile string }

func (t *target) register(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&t.stack, "stack", "", "`name` or id of the stack that holds the teardown, or of one it is nested in (required)")
	flags.StringVar(&t.cluster, "cluster", "", "EKS cluster's `name`, if the stack tears down several")
	flags.StringVar(&t.region, "region", "", "the stack's `region` (default: from its id, $AWS_REGION or the profile)")
	flags.StringVar(&t.profile, "profile", "", "AWS `profile` (default: $AWS_PROFILE)")
}

// Find looks up a stack with a teardown or a cluster as these commands do, from the values of --stack, --cluster, --region and --profile.
func Find(ctx context.Context, nameOrID, cluster, region, profile string) (*stack.Client, stack.Stack, error) {
	return (&target{nameOrID, cluster, region, profile}).findAny(ctx)
}

// find needs a stack with a teardown. For findAny a cluster is enough.
func (t *target) find(ctx context.Context) (*stack.Client, stack.Stack, error) {
	return t.lookUp(ctx, (*stack.Client).Find)
}

func (t *target) findAny(ctx context.Context) (*stack.Client, stack.Stack, error) {
	return t.lookUp(ctx, (*stack.Client).FindAny)
}

func (t *target) lookUp(ctx context.Context, find func(*stack.Client, context.Context, string, string) (stack.Stack, error)) (*stack.Client, stack.Stack, error) {
	client, err := t.connect(ctx)
	if err != nil {
		return nil, stack.Stack{}, cliexit.Usage(err)
	}
	found, err := find(client, ctx, t.stack, t.cluster)
	return client, found, classify(err)
}

// connect calls nothing, so whatever fails here is in the flags or the user's configuration.
func (t *target) connect(ctx context.Context) (*stack.Client, error) {
	if t.stack == "" {
		return nil, errors.New("--stack is required")
	}
	if err := stack.CheckName(t.stack); err != nil {
		return nil, fmt.Errorf("--stack: %w", err)
	}
	cfg, err := t.configure(ctx)
	return stack.NewClient(cfg), err
}

// configure loads the user's AWS configuration, for the region of the flags or of the stack's id.
func (t *target) configure(ctx context.Context) (aws.Config, error) {
	id, _ := awsname.ParseStack(t.stack) // a name has no region
	if id.Region != "" && t.region != "" && id.Region != t.region {
		return aws.Config{}, fmt.Errorf("--region is %.40q, but that stack is in %.40q", t.region, id.Region)
	}
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(cmp.Or(t.region, id.Region)), config.WithSharedConfigProfile(t.profile))
	switch {
	case err != nil:
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	case cfg.Region == "":
		return cfg, errors.New("no region is configured: give --region")
	}
	return cfg, awsname.CheckRegion(cfg.Region)
}

// classify marks the errors that are the user's input.
func classify(err error) error {
	if errors.Is(err, stack.ErrNoMatch) || errors.Is(err, override.ErrInvalid) {
		return cliexit.Usage(err)
	}
	return err
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(names) > 0 {
		return cliexit.Usage(fmt.Errorf("%.80q is not one of %s", args[0], strings.Join(names, ", ")))
	}
	return cliexit.Usage(fmt.Errorf("unexpected argument %.80q: name the stack with --stack", args[0]))
}

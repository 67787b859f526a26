// Package stack finds a CloudFormation stack's teardowns from the outside, as an operator does, and
// reads and steers them. It imports no Kubernetes client and no Helm.
package stack

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// ErrNoMatch marks a stack or cluster name that does not lead to what was asked for.
var ErrNoMatch = errors.New("no match")

type noMatch struct{ error }

func (noMatch) Is(target error) bool { return target == ErrNoMatch }

func noMatchf(format string, args ...any) error { return noMatch{fmt.Errorf(format, args...)} }

var namePattern = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]{0,127}$`)

// Client reads one region of one account.
type Client struct {
	region string
	stacks *cloudformation.Client
	logs   *cloudwatchlogs.Client
	sfn    *sfn.Client
	ssm    *ssm.Client

	functions *lambda.Client
}

// NewClient calls nothing. The configuration's region is the stack's.
func NewClient(config aws.Config) *Client {
	return &Client{
		region: config.Region,
		stacks: cloudformation.NewFromConfig(config),
		logs:   cloudwatchlogs.NewFromConfig(config),
		sfn:    sfn.NewFromConfig(config),
		ssm:    ssm.NewFromConfig(config),

		functions: lambda.NewFromConfig(config),
	}
}

// Stack is a stack with the teardowns in it and in the stacks nested under it.
type Stack struct {
	Name string
	// ID is empty for a deleted stack that CloudFormation has forgotten.
	ID        string
	Status    types.StackStatus
	Teardowns []Teardown
	Clusters  []Cluster

	described types.Stack
}

// HasTeardown reports whether a teardown is still deployed in the stack.
func (s Stack) HasTeardown() bool { return slices.ContainsFunc(s.Teardowns, Teardown.Deployed) }

// Created is when the stack was created.
func (s Stack) Created() time.Time { return aws.ToTime(s.described.CreationTime) }

// Going reports whether CloudFormation is deleting the stack's resources.
func (s Stack) Going() bool {
	return s.Status == types.StackStatusDeleteInProgress || s.Status == types.StackStatusRollbackInProgress
}

// CheckName rejects what is neither a stack's name nor its id.
func CheckName(nameOrID string) error {
	if _, err := awsname.ParseStack(nameOrID); err != nil && !namePattern.MatchString(nameOrID) {
		return fmt.Errorf("%.140q is not a stack's name or id", nameOrID)
	}
	return nil
}

// Find takes a stack's name or id. A name means the live stack, or else the last one deleted.
// With a cluster's name it keeps only that cluster's teardowns. It returns at least one, or ErrNoMatch.
func (c *Client) Find(ctx context.Context, nameOrID, cluster string) (Stack, error) {
	stack, err := c.FindAny(ctx, nameOrID, cluster)
	switch {
	case err != nil, len(stack.Teardowns) > 0:
		return stack, err
	case stack.Status == types.StackStatusDeleteComplete:
		return Stack{}, noMatchf("stack %s was deleted and left no teardown report", stack.Name)
	}
	return Stack{}, noMatchf("stack %s has no Helm teardown, nor has any stack nested in it. To delete it, use `helm-teardown destroy`", stack.Name)
}

// FindAny is Find, but also takes a stack that has an EKS cluster and no teardown.
func (c *Client) FindAny(ctx context.Context, nameOrID, cluster string) (Stack, error) {
	stack, err := c.describe(ctx, nameOrID)
	if err != nil {
		return Stack{}, err
	}
	if stack.ID == "" {
		stack.Teardowns, err = c.forgotten(ctx, nameOrID)
	} else {
		stack.Teardowns, err = c.walk(ctx, stack.ID)
	}
	if err == nil && stack.ID != "" {
		stack.Clusters, err = c.clustersIn(ctx, stack.ID)
	}
	switch {
	case err != nil:
		return Stack{}, err
	case len(stack.Teardowns)+len(stack.Clusters) > 0:
		return stack.only(cluster)
	case stack.ID == "":
		return Stack{}, noMatchf("there is no stack %s in %s, and no report of a deleted one: check the name, --region and --profile", stack.Name, c.region)
	case stack.Status == types.StackStatusDeleteComplete:
		return Stack{}, noMatchf("stack %s was deleted and left no teardown report", stack.Name)
	}
	return Stack{}, noMatchf("stack %s has no Helm teardown and no EKS cluster, nor has any stack nested in it", stack.Name)
}

func (s Stack) only(cluster string) (Stack, error) {
	if cluster == "" {
		return s, nil
	}
	known := s.clusters()
	s.Teardowns = slices.DeleteFunc(s.Teardowns, func(t Teardown) bool { return t.Cluster != cluster })
	s.Clusters = slices.DeleteFunc(s.Clusters, func(c Cluster) bool { return c.Name != cluster })
	if len(s.Teardowns)+len(s.Clusters) == 0 {
		return Stack{}, noMatchf("stack %s has no teardown of cluster %.100q, only of %s", s.Name, cluster, known)
	}
	return s, nil
}

// clusterNames lists those that the stack tears down or, if it has no teardown, those that it holds.
func (s Stack) clusterNames() (names []string) {
	for _, t := range s.Teardowns {
		names = append(names, t.Cluster)
	}
	if len(names) == 0 {
		for _, c := range s.Clusters {
			names = append(names, c.Name)
		}
	}
	return lists.Union(names)
}

func (s Stack) clusters() string { return strings.Join(s.clusterNames(), ", ") }

func (c *Client) describe(ctx context.Context, nameOrID string) (Stack, error) {
	out, err := c.stacks.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &nameOrID})
	switch {
	case err != nil && !awsx.StackMissing(err):
		return Stack{}, fmt.Errorf("describe stack %s: %w", nameOrID, err)
	case err == nil && len(out.Stacks) > 0:
		found := out.Stacks[0]
		return Stack{Name: aws.ToString(found.StackName), ID: aws.ToString(found.StackId), Status: found.StackStatus, described: found}, nil
	}
	if id, err := awsname.ParseStack(nameOrID); err == nil {
		return Stack{Name: id.Name, Status: types.StackStatusDeleteComplete}, nil
	}
	return c.lastDeleted(ctx, nameOrID)
}

// lastDeleted searches the deleted stacks, which CloudFormation lists for 90 days.
func (c *Client) lastDeleted(ctx context.Context, name string) (Stack, error) {
	var last types.StackSummary
	input := &cloudformation.ListStacksInput{StackStatusFilter: []types.StackStatus{types.StackStatusDeleteComplete}}
	for pages := cloudformation.NewListStacksPaginator(c.stacks, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return Stack{}, fmt.Errorf("look for %s among the deleted stacks: %w", name, err)
		}
		for _, summary := range page.StackSummaries {
			if aws.ToString(summary.StackName) == name && !aws.ToTime(summary.CreationTime).Before(aws.ToTime(last.CreationTime)) {
				last = summary
			}
		}
	}
	return Stack{Name: name, ID: aws.ToString(last.StackId), Status: types.StackStatusDeleteComplete, described: types.Stack{CreationTime: last.CreationTime}}, nil
}

// walk lists the teardowns of a stack and of those nested under it, deleted or not.
func (c *Client) walk(ctx context.Context, id string) ([]Teardown, error) {
	stack, err := awsname.ParseStack(id)
	if err != nil {
		return nil, err
	}
	teardowns, err := c.teardowns(ctx, stack.Prefix())
	if err != nil {
		return nil, err
	}
	for i := range teardowns {
		teardowns[i].StackID = id
	}
	for pages := cloudformation.NewListStackResourcesPaginator(c.stacks, &cloudformation.ListStackResourcesInput{StackName: &id}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if awsx.StackMissing(err) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("list the resources of stack %s: %w", stack.Name, err)
		}
		for _, resource := range page.StackResourceSummaries {
			child, ok := nestedID(resource)
			if !ok {
				continue
			}
			nested, err := c.walk(ctx, child)
			if err != nil {
				return nil, err
			}
			teardowns = append(teardowns, nested...)
		}
	}
	return teardowns, nil
}

// nestedID gives the id of a resource that is a nested stack, unless CloudFormation never came to create that.
func nestedID(r types.StackResourceSummary) (string, bool) {
	id := aws.ToString(r.PhysicalResourceId)
	_, err := awsname.ParseStack(id)
	return id, err == nil && aws.ToString(r.ResourceType) == "AWS::CloudFormation::Stack"
}

// forgotten finds a stack by its report groups alone, which can outlast CloudFormation's memory of it.
func (c *Client) forgotten(ctx context.Context, nameOrID string) ([]Teardown, error) {
	if id, err := awsname.ParseStack(nameOrID); err == nil {
		return c.teardowns(ctx, id.Prefix())
	}
	prefix := awsname.NamePrefix(nameOrID)
	groups, err := archive.Groups(ctx, c.logs, prefix)
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	uuid, _, _ := strings.Cut(strings.TrimPrefix(groups[len(groups)-1], prefix), "/")
	return c.teardowns(ctx, prefix+uuid+"/")
}

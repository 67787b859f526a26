// Package deployed reads a stack as CloudFormation has it: its template after every transform and override, its
// parameters and its resources. That, and not what a synth saw, says what goes with the stack.
package deployed

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
)

// The types of the resources that a teardown asks about.
var (
	ClusterTypes = []string{"AWS::EKS::Cluster", awsname.CDKCluster}
	VPCTypes     = []string{"AWS::EC2::VPC"}
	ZoneTypes    = []string{"AWS::Route53::HostedZone"}
)

const nestedType = "AWS::CloudFormation::Stack"

// API is the part of CloudFormation that reads a stack.
type API interface {
	cloudformation.DescribeStacksAPIClient
	cloudformation.ListStackResourcesAPIClient
	GetTemplate(context.Context, *cloudformation.GetTemplateInput, ...func(*cloudformation.Options)) (*cloudformation.GetTemplateOutput, error)
}

// Stack is one stack, without those nested in it. Its template may hold chart values: never print it.
type Stack struct {
	*Template
	api    API
	status types.StackStatus
	// statuses and nested are by logical id. The second has the nested stacks that have been read so far.
	statuses map[string]types.ResourceStatus
	nested   map[string]*Stack
	outputs  []types.Output
	// root is empty unless the stack is nested.
	root string
}

// Read takes the id of a stack that still exists.
func Read(ctx context.Context, api API, id string) (*Stack, error) {
	body, err := api.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: &id, TemplateStage: types.TemplateStageProcessed})
	if err != nil {
		return nil, fmt.Errorf("read the stack's template: %w", err)
	}
	described, err := api.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &id})
	if err != nil || len(described.Stacks) == 0 {
		return nil, errors.Join(errors.New("the stack's parameters could not be read"), err)
	}
	given := map[string]string{}
	for _, p := range described.Stacks[0].Parameters {
		given[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
		if p.ResolvedValue != nil { // the value itself names a parameter in SSM
			given[aws.ToString(p.ParameterKey)] = *p.ResolvedValue
		}
	}
	s := &Stack{
		api: api, status: described.Stacks[0].StackStatus, outputs: described.Stacks[0].Outputs, root: aws.ToString(described.Stacks[0].RootId),
		statuses: map[string]types.ResourceStatus{}, nested: map[string]*Stack{},
	}
	if s.Template, err = Parse(aws.ToString(body.TemplateBody), given); err != nil {
		return nil, fmt.Errorf("read the stack's template: %w", err)
	}
	parts, _ := arn.Parse(id) // CloudFormation has just accepted it
	maps.Copy(s.Values, map[string]any{
		"AWS::StackId": id, "AWS::StackName": report.StackName(id), "AWS::Region": parts.Region, "AWS::AccountId": parts.AccountID, "AWS::Partition": parts.Partition,
	})
	resources, err := leftover.StackResources(ctx, api, id)
	if err != nil {
		return nil, fmt.Errorf("list the stack's resources: %w", err)
	}
	for _, r := range resources {
		if r.PhysicalResourceId != nil {
			s.Values[aws.ToString(r.LogicalResourceId)] = *r.PhysicalResourceId
		}
		s.statuses[aws.ToString(r.LogicalResourceId)] = r.ResourceStatus
	}
	return s, nil
}

// readNested reads the nested stacks one by one into s.nested, and gives their logical ids. That makes their outputs known.
// It passes over one that has gone, or that may not be read.
func (s *Stack) readNested(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, id := range slices.Sorted(maps.Keys(s.Resources)) {
			childID, exists := s.Values[id].(string)
			if !exists || s.Resources[id].Type != nestedType {
				continue
			}
			if err := s.readChild(ctx, id, childID); !awsx.Denied(err) && !awsx.StackMissing(err) && !yield(id, err) {
				return
			}
		}
	}
}

func (s *Stack) readChild(ctx context.Context, id, childID string) error {
	if s.nested[id] != nil {
		return nil
	}
	child, err := Read(ctx, s.api, childID)
	if err != nil {
		return err
	}
	s.nested[id] = child
	for _, output := range child.outputs {
		s.Values[id+".Outputs."+aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return nil
}

// Fate is what the deletion of a stack does to something.
type Fate int

const (
	// NotFound is for what is neither in the stack, nor in a nested stack that may be read.
	NotFound Fate = iota
	// Stays is for what is retained, and for what may be: its DeletionPolicy is one that only CloudFormation can evaluate.
	Stays
	// Goes is for what the stack is sure to delete.
	Goes
)

// FateOf finds the resource of one of those types that has this physical id. It reads nested stacks only if it has to.
func (s *Stack) FateOf(ctx context.Context, physicalID string, resourceTypes []string) (Fate, error) {
	for _, id := range slices.Sorted(maps.Keys(s.Resources)) {
		if s.Values[id] == physicalID && slices.Contains(resourceTypes, s.Resources[id].Type) {
			return s.fate(id), nil
		}
	}
	for id, err := range s.readNested(ctx) {
		if err != nil {
			return NotFound, err
		}
		if fate, err := s.nested[id].FateOf(ctx, physicalID, resourceTypes); fate != NotFound || err != nil {
			return min(fate, s.fate(id)), err
		}
	}
	return NotFound, nil
}

// FateOfCluster also looks from the root of a nested stack, as the plain template's is, if that may be read.
func (s *Stack) FateOfCluster(ctx context.Context, name string) (Fate, error) {
	fate, err := s.FateOf(ctx, name, ClusterTypes)
	if fate != NotFound || err != nil || s.root == "" {
		return fate, err
	}
	root, err := Read(ctx, s.api, s.root)
	if awsx.Denied(err) {
		return NotFound, nil
	} else if err != nil {
		return NotFound, err
	}
	return root.FateOf(ctx, name, ClusterTypes)
}

func (s *Stack) fate(id string) Fate {
	switch policy, err := s.Resolve(s.Resources[id].DeletionPolicy); {
	case err != nil, s.statuses[id] == types.ResourceStatusDeleteSkipped:
		return Stays
	case policy == nil, policy == "Delete":
		return Goes
	case policy == "RetainExceptOnCreate" && s.status == types.StackStatusRollbackInProgress:
		return Goes
	}
	return Stays
}

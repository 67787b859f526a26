package stack

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/deployed"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

const deletePause = 2 * time.Second

// CheckDeletable says why CloudFormation would not begin to delete a stack, and what to do about it.
func (c *Client) CheckDeletable(ctx context.Context, s Stack) error {
	described := s.described
	switch {
	case s.Status == types.StackStatusDeleteComplete:
		return nil
	case aws.ToBool(described.EnableTerminationProtection):
		return fmt.Errorf("stack %s has termination protection. To turn it off, run `aws cloudformation update-termination-protection "+
			"--no-enable-termination-protection --stack-name %[1]s --region %s`", s.Name, c.region)
	case described.RootId != nil:
		return fmt.Errorf("stack %s is nested, so destroy %s instead", s.Name, report.StackName(*described.RootId))
	case strings.HasSuffix(string(s.Status), "_IN_PROGRESS") && s.Status != types.StackStatusDeleteInProgress:
		return fmt.Errorf("stack %s is %s, so wait for that to end", s.Name, s.Status)
	}
	importers, err := c.importers(ctx, described.Outputs)
	if err != nil {
		return err
	}
	cluster, nodeGroups, err := c.eksctlNodeGroups(ctx, s)
	switch first := strings.Join(lists.Union(importers, nodeGroups), ", "); {
	case len(nodeGroups) > 0:
		return fmt.Errorf("eksctl's node groups have to go before stack %s. The cluster's controllers need those nodes, so first run "+
			"`helm-teardown run --all --cluster %s --region %s`. Then delete these stacks: %s", s.Name, cluster, c.region, first)
	case len(importers) > 0:
		return fmt.Errorf("other stacks use the exports of stack %s. Delete these first: %s", s.Name, first)
	}
	return err
}

var eksctlStack = regexp.MustCompile(`^eksctl-(.+)-cluster$`)

// eksctlNodeGroups finds their stacks by name, as eksctl does. One in a VPC that eksctl did not make may import nothing.
func (c *Client) eksctlNodeGroups(ctx context.Context, s Stack) (cluster string, stacks []string, _ error) {
	match := eksctlStack.FindStringSubmatch(s.Name)
	if match == nil {
		return "", nil, nil
	}
	for pages := cloudformation.NewListStacksPaginator(c.stacks, &cloudformation.ListStacksInput{}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return "", nil, fmt.Errorf("look for eksctl's node groups: %w", err)
		}
		for _, other := range page.StackSummaries {
			if name := aws.ToString(other.StackName); strings.HasPrefix(name, "eksctl-"+match[1]+"-nodegroup-") && other.StackStatus != types.StackStatusDeleteComplete {
				stacks = append(stacks, name)
			}
		}
	}
	return match[1], stacks, nil
}

func (c *Client) importers(ctx context.Context, outputs []types.Output) (stacks []string, _ error) {
	for _, output := range outputs {
		pages := cloudformation.NewListImportsPaginator(c.stacks, &cloudformation.ListImportsInput{ExportName: output.ExportName})
		for output.ExportName != nil && pages.HasMorePages() {
			page, err := pages.NextPage(ctx)
			if err != nil && strings.Contains(err.Error(), "is not imported by any stack") { // only its words tell this from other errors
				break
			} else if err != nil {
				return nil, fmt.Errorf("list the stacks that import %s: %w", *output.ExportName, err)
			}
			stacks = append(stacks, page.Imports...)
		}
	}
	return stacks, nil
}

// FailuresInside lists the charts, manifests and patches in those clusters that have left a stack DELETE_FAILED.
// CDK fails a patch's Delete once its object has gone, and each of the three once it cannot reach the cluster.
func (c *Client) FailuresInside(ctx context.Context, s Stack, clusters []string) (inside []Failure, _ error) {
	if s.Status != types.StackStatusDeleteFailed { // in no other status does CloudFormation skip a resource
		return nil, nil
	}
	failures, err := c.failures(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, ofOneStack := range lists.GroupBy(failures, func(f Failure) string { return f.StackID }) {
		template, err := deployed.Read(ctx, c.stacks, ofOneStack[0].StackID)
		if err != nil {
			return nil, err
		}
		for _, f := range ofOneStack {
			if cluster, err := template.ClusterAround(ctx, f.LogicalID); err != nil {
				return nil, err
			} else if slices.Contains(clusters, cluster) {
				inside = append(inside, f)
			}
		}
	}
	return inside, nil
}

// Delete asks CloudFormation to delete a stack, and to skip some resources that have failed. It does no harm if that is under way.
// A resource can be skipped only by a delete of its own stack, so it first deletes the nested stacks that hold one, and waits for them.
func (c *Client) Delete(ctx context.Context, s Stack, skipped []Failure) error {
	byStack := map[string][]string{}
	for _, f := range skipped {
		byStack[f.StackID] = append(byStack[f.StackID], f.LogicalID)
	}
	for id, logicalIDs := range byStack {
		if id == s.ID {
			continue
		}
		if err := c.beginDelete(ctx, id, logicalIDs); err != nil {
			return err
		}
		if err := c.awaitDelete(ctx, id); err != nil {
			return err
		}
	}
	return c.beginDelete(ctx, s.ID, byStack[s.ID])
}

func (c *Client) beginDelete(ctx context.Context, id string, retained []string) error {
	if _, err := c.stacks.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &id, RetainResources: retained}); err != nil {
		return fmt.Errorf("delete stack %s: %w", report.StackName(id), err)
	}
	return nil
}

// awaitDelete returns once the delete has ended, even if that has failed.
func (c *Client) awaitDelete(ctx context.Context, id string) error {
	for smithytime.SleepWithContext(ctx, deletePause) == nil {
		if now, err := c.describe(ctx, id); !awsx.Transient(err) && !now.Going() {
			return err
		}
	}
	return ctx.Err()
}

// Deleting is how far the deletion of a stack has come.
type Deleting struct {
	Stack
	At time.Time
	// Resources names those that are being deleted now. Left counts all that are still there.
	Resources []string
	Left      int
}

// Progress reads a stack again.
func (c *Client) Progress(ctx context.Context, s Stack) (Deleting, error) {
	now, err := c.describe(ctx, s.ID)
	if err != nil {
		return Deleting{}, err
	}
	s.Status = now.Status
	d := Deleting{Stack: s, At: time.Now()}
	if !s.Going() {
		return d, nil
	}
	resources, _ := leftover.StackResources(ctx, c.stacks, s.ID) // they are only for show
	for _, r := range resources {
		if r.ResourceStatus == types.ResourceStatusDeleteInProgress {
			d.Resources = append(d.Resources, aws.ToString(r.LogicalResourceId))
		}
		if r.ResourceStatus != types.ResourceStatusDeleteComplete && r.ResourceStatus != types.ResourceStatusDeleteSkipped {
			d.Left++
		}
	}
	return d, nil
}

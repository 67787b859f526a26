package stack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/fence"
	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// locatorVersion is the format of the parameter by which a stack says where its teardown is.
const locatorVersion = 1

// Teardown is one teardown resource. Its JSON form is the parameter's.
type Teardown struct {
	Cluster string `json:"cluster"`
	// Region is the cluster's, and the fence's.
	Region  string `json:"region"`
	Project string `json:"project"`
	// StateMachine is empty once the resource is gone and only its reports are left.
	StateMachine string `json:"stateMachineArn"`
	ReportGroup  string `json:"reportLogGroup"`
	// StackID is the stack that holds the resource, which may be a nested one.
	StackID string `json:"-"`
}

// Deployed reports whether the resource still exists.
func (t Teardown) Deployed() bool { return t.StateMachine != "" }

// Fence is where the teardown raises its fence.
func (t Teardown) Fence() fence.Fence { return fence.Fence{Project: t.Project, Region: t.Region} }

// teardowns lists those of one stack, whose parameters and report groups share the prefix.
func (c *Client) teardowns(ctx context.Context, prefix string) ([]Teardown, error) {
	teardowns, err := c.deployed(ctx, prefix+"teardowns")
	if err != nil {
		return nil, err
	}
	groups, err := archive.Groups(ctx, c.logs, prefix)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if slices.ContainsFunc(teardowns, func(t Teardown) bool { return t.ReportGroup == group }) {
			continue
		}
		record, err := archive.Latest(ctx, c.logs, group, "")
		if err != nil {
			return nil, err
		}
		if record != nil {
			teardowns = append(teardowns, Teardown{
				Cluster: record.Cluster, Region: record.Region, Project: record.Project, ReportGroup: group, StackID: record.StackID,
			})
			continue
		}
		// A first deploy that rolls back can be swept with no teardown before it. That leaves no fence, and so no project.
		sweep, err := archive.LatestSweep(ctx, c.logs, group)
		if err != nil {
			return nil, err
		}
		if sweep != nil && sweep.Cluster != "" {
			teardowns = append(teardowns, Teardown{Cluster: sweep.Cluster, Region: sweep.Region, ReportGroup: group, StackID: sweep.StackID})
		}
	}
	return teardowns, nil
}

// deployed reads every teardown's parameter at or below the path.
func (c *Client) deployed(ctx context.Context, path string) ([]Teardown, error) {
	var teardowns []Teardown
	for pages := ssm.NewGetParametersByPathPaginator(c.ssm, &ssm.GetParametersByPathInput{Path: &path, Recursive: new(true)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the parameters under %s: %w", path, err)
		}
		for _, parameter := range page.Parameters {
			// The name is /helm-teardown/STACK/UUID/teardowns/ID.
			name := aws.ToString(parameter.Name)
			if levels := strings.Split(name, "/"); len(levels) != 6 || levels[4] != "teardowns" {
				continue
			}
			teardown, err := decodeLocator(aws.ToString(parameter.Value))
			if err != nil {
				return nil, fmt.Errorf("parameter %s: %w", name, err)
			}
			teardowns = append(teardowns, teardown)
		}
	}
	return teardowns, nil
}

func decodeLocator(value string) (Teardown, error) {
	var locator struct {
		Version int `json:"version"`
		Teardown
	}
	err := json.Unmarshal([]byte(value), &locator)
	if locator.Version > locatorVersion {
		return Teardown{}, fmt.Errorf("it is in format version %d, and this program reads up to %d: upgrade it", locator.Version, locatorVersion)
	}
	if err != nil {
		return Teardown{}, err
	}
	t := locator.Teardown
	_, err = awsname.ParseStateMachine(t.StateMachine)
	return t, errors.Join(err, awsname.CheckClusterName(t.Cluster), awsname.CheckRegion(t.Region), awsname.CheckProject(t.Project))
}

// Overrides is the store of the stack's one deployed teardown. With none, or with several, it is ErrNoMatch.
func (c *Client) Overrides(s Stack) (Teardown, overridestore.Store, error) {
	s.Teardowns = lists.Only(s.Teardowns, Teardown.Deployed)
	if len(s.Teardowns) == 0 {
		return Teardown{}, overridestore.Store{}, noMatchf("the teardown of stack %s is gone, so there is nothing to override", s.Name)
	}
	t := s.Teardowns[0]
	// Where a nested stack tears down the same cluster, the stack that was named is the one that is meant.
	if i := slices.IndexFunc(s.Teardowns, func(t Teardown) bool { return t.StackID == s.ID }); i >= 0 {
		t = s.Teardowns[i]
	}
	for _, other := range s.Teardowns {
		if other.Cluster != t.Cluster {
			return t, overridestore.Store{}, noMatchf("stack %s has teardowns of %s: choose one with --cluster", s.Name, s.clusters())
		}
		if other.StackID != t.StackID && t.StackID != s.ID {
			return t, overridestore.Store{}, noMatchf("both %s and %s tear down %s: give --stack one of those ids", t.StackID, other.StackID, t.Cluster)
		}
	}
	store, err := overridestore.New(c.ssm, t.StackID, t.Cluster)
	return t, store, err
}

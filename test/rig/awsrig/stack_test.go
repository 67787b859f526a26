package awsrig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-lambda-go/cfn"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// provider notes each request as "Type LogicalId in STACK_STATUS", and fails those it is told to.
type provider struct {
	token string
	fail  sync.Map // "Type LogicalId" to the reason
	mu    sync.Mutex
	seen  []string
	last  cfn.Event
}

func newProvider(t *testing.T, a *AWS) *provider {
	p := &provider{}
	p.token = a.StandInProvider(t.Name(), func(ctx context.Context, e cfn.Event) error {
		out, err := a.cloudFormation().DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &e.StackID})
		if err != nil {
			return err
		}
		request := fmt.Sprint(e.RequestType, " ", e.LogicalResourceID)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.seen, p.last = append(p.seen, fmt.Sprint(request, " in ", out.Stacks[0].StackStatus)), e
		if reason, ok := p.fail.Load(request); ok {
			return errors.New(reason.(string))
		}
		return nil
	})
	return p
}

func (p *provider) take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = nil
	return seen
}

// chain is a template in which each custom resource needs the one before, and the first needs a parameter.
func (p *provider) chain(size int, names ...string) string {
	template := `Resources:
  Needed: {Type: AWS::SSM::Parameter, Properties: {Type: String, Value: x}}
  Unrelated: {Type: AWS::SSM::Parameter, Properties: {Type: String, Value: x}}
`
	before := "Needed"
	for _, name := range names {
		template += fmt.Sprintf("  %s: {Type: Custom::Test, DependsOn: %s, Properties: {ServiceToken: '%s', Size: %d, Flags: [true]}}\n",
			name, before, p.token, size)
		before = name
	}
	return template
}

func deletedBy(stack Stack) (names []string) {
	for _, e := range stack.Events {
		if e.ResourceStatus == "DELETE_COMPLETE" && aws.ToString(e.PhysicalResourceId) != stack.ID {
			names = append(names, *e.LogicalResourceId)
		}
	}
	return names
}

func TestAFailedDeleteKeepsWhatItNeedsAndASecondResumes(t *testing.T) {
	a := shared(t)
	p := newProvider(t, a)
	created(t, a, "resume", p.chain(1, "A", "B"))
	assert.Equal(t, "1", p.last.ResourceProperties["Size"], "scalars arrive as strings")
	assert.Equal(t, []any{"true"}, p.last.ResourceProperties["Flags"])

	p.fail.Store("Delete A", "it is stuck")
	stack, err := a.DeleteStack(t.Context(), "resume")
	require.NoError(t, err)
	assert.EqualValues(t, "DELETE_FAILED", stack.Status)
	assert.Contains(t, stack.Reason(), "it is stuck")
	assert.Equal(t, []string{"Unrelated", "B"}, deletedBy(stack), "what nothing protects goes before any custom resource")
	_, err = a.UpdateStack(t.Context(), "resume", p.chain(2, "A"), nil)
	assert.ErrorContains(t, err, "can not be updated")

	p.fail.Clear()
	stack, err = a.DeleteStack(t.Context(), "resume")
	require.NoError(t, err)
	assert.EqualValues(t, "DELETE_COMPLETE", stack.Status)
	assert.Equal(t, []string{"A", "Needed"}, deletedBy(stack))
}

func TestAFailedCreateRollsBack(t *testing.T) {
	a := shared(t)
	p := newProvider(t, a)
	p.fail.Store("Create B", strings.Repeat("long ", 1000))

	stack, err := a.CreateStack(t.Context(), "rollback", p.chain(1, "A", "B", "C"), nil)

	require.NoError(t, err)
	assert.EqualValues(t, "ROLLBACK_COMPLETE", stack.Status)
	assert.Equal(t, "B: Response object is too long.", stack.Reason())
	assert.Equal(t, []string{"Create A in CREATE_IN_PROGRESS", "Create B in CREATE_IN_PROGRESS"}, p.take()[:2])
	assert.Subset(t, deletedBy(stack), []string{"A", "B", "Needed"})
}

func TestUpdatesCleanUpAndRollBack(t *testing.T) {
	a := shared(t)
	p := newProvider(t, a)
	created(t, a, "update", p.chain(1, "A", "B"))
	p.take()

	stack, err := a.UpdateStack(t.Context(), "update", p.chain(1, "A", "Renamed"), nil)
	require.NoError(t, err)
	assert.EqualValues(t, "UPDATE_COMPLETE", stack.Status)
	assert.Equal(t, []string{"Create Renamed in UPDATE_IN_PROGRESS", "Delete B in UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"}, p.take())

	p.fail.Store("Create Bad", "no")
	stack, err = a.UpdateStack(t.Context(), "update", p.chain(2, "A", "Bad"), nil)
	require.NoError(t, err)
	assert.EqualValues(t, "UPDATE_ROLLBACK_COMPLETE", stack.Status)
	assert.Equal(t, []string{
		"Update A in UPDATE_IN_PROGRESS",
		"Create Bad in UPDATE_IN_PROGRESS",
		"Update A in UPDATE_ROLLBACK_IN_PROGRESS",
		"Delete Bad in UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
	}, p.take())
}

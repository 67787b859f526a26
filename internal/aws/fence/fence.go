// Package fence is the SSM parameter that tells install workflows that a teardown has begun.
// It outlives the stack, so that a redriven install still finds it. It imports no client but SSM's.
package fence

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// API is the part of SSM that a fence uses.
type API interface {
	PutParameter(context.Context, *ssm.PutParameterInput, ...func(*ssm.Options)) (*ssm.PutParameterOutput, error)
	GetParameter(context.Context, *ssm.GetParameterInput, ...func(*ssm.Options)) (*ssm.GetParameterOutput, error)
	DeleteParameter(context.Context, *ssm.DeleteParameterInput, ...func(*ssm.Options)) (*ssm.DeleteParameterOutput, error)
}

// Fence is one project's fence in one region. Calls go to that region, whatever the client's is.
type Fence struct{ Project, Region string }

// Raised describes a fence that is up.
type Raised struct {
	// Execution names the teardown that raised it.
	Execution string
	Since     time.Time
}

// Name is the parameter's name.
func (f Fence) Name() string { return awsname.Fence(f.Project, f.Region) }

// Write raises the fence for an execution. It is safe to repeat.
func (f Fence) Write(ctx context.Context, api API, execution string) error {
	_, err := api.PutParameter(ctx, &ssm.PutParameterInput{
		Name:      new(f.Name()),
		Value:     &execution,
		Type:      types.ParameterTypeString,
		Overwrite: new(true),
	}, f.options)
	if err != nil {
		return fmt.Errorf("write the fence %s: %w", f.Name(), err)
	}
	return nil
}

// Read returns nil if the fence is down. A read can lag behind a write.
func (f Fence) Read(ctx context.Context, api API) (*Raised, error) {
	out, err := api.GetParameter(ctx, &ssm.GetParameterInput{Name: new(f.Name())}, f.options)
	switch {
	case awsx.NotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the fence %s: %w", f.Name(), err)
	}
	return &Raised{Execution: aws.ToString(out.Parameter.Value), Since: aws.ToTime(out.Parameter.LastModifiedDate)}, nil
}

// RaisedFor reports whether the fence was raised for that execution at or after the given time. It reads the
// parameter's history, since another teardown of the same project may have written its own name since.
func (f Fence) RaisedFor(ctx context.Context, api ssm.GetParameterHistoryAPIClient, execution string, since time.Time) (bool, error) {
	input := &ssm.GetParameterHistoryInput{Name: new(f.Name()), MaxResults: new(int32(50))}
	for pages := ssm.NewGetParameterHistoryPaginator(api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx, f.options)
		if awsx.NotFound(err) {
			return false, nil
		}
		if err != nil {
			return false, fmt.Errorf("read the fence %s: %w", f.Name(), err)
		}
		for _, version := range page.Parameters {
			if aws.ToString(version.Value) == execution && !aws.ToTime(version.LastModifiedDate).Before(since) {
				return true, nil
			}
		}
	}
	return false, nil
}

// Lift takes the fence down, and reports whether it was up.
func (f Fence) Lift(ctx context.Context, api API) (bool, error) {
	_, err := api.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: new(f.Name())}, f.options)
	switch {
	case awsx.NotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lift the fence %s: %w", f.Name(), err)
	}
	return true, nil
}

func (f Fence) options(o *ssm.Options) {
	o.Region = f.Region
	o.Retryer = awsx.RetryingWrites(o.Retryer)
}

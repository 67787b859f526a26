// Package overridestore keeps a stack's overrides in SSM. It imports no Kubernetes client.
package overridestore

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/helmteardown/helm-teardown/internal/api/override"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// API is the part of SSM that a Store uses.
type API interface {
	PutParameter(context.Context, *ssm.PutParameterInput, ...func(*ssm.Options)) (*ssm.PutParameterOutput, error)
	GetParameter(context.Context, *ssm.GetParameterInput, ...func(*ssm.Options)) (*ssm.GetParameterOutput, error)
	DeleteParameter(context.Context, *ssm.DeleteParameterInput, ...func(*ssm.Options)) (*ssm.DeleteParameterOutput, error)
}

// Store is the parameter with the overrides for one stack's teardown of one cluster. It is in the
// stack's region, and its name holds the stack's uuid, so a later stack of the same name never sees it.
type Store struct {
	api     API
	stackID string
	region  string
	name    string
}

// New calls nothing. It fails on a malformed stack id or cluster name.
func New(api API, stackID, cluster string) (Store, error) {
	stack, err := awsname.ParseStack(stackID)
	if err := errors.Join(err, awsname.CheckClusterName(cluster)); err != nil {
		return Store{}, err
	}
	name := stack.Prefix() + "overrides/" + cluster
	return Store{api: api, stackID: stackID, region: stack.Region, name: name}, nil
}

// Name is the parameter's name.
func (s Store) Name() string { return s.name }

// Read returns the empty set if nothing is stored.
func (s Store) Read(ctx context.Context) (override.Set, error) {
	out, err := s.api.GetParameter(ctx, &ssm.GetParameterInput{Name: &s.name}, s.options)
	switch {
	case awsx.NotFound(err):
		return override.Set{}, nil
	case err != nil:
		return override.Set{}, fmt.Errorf("read the overrides in %s: %w", s.name, err)
	}
	set, err := override.Decode(aws.ToString(out.Parameter.Value), s.stackID)
	if err != nil {
		return override.Set{}, fmt.Errorf("%w in %s: %w", override.ErrInvalid, s.name, err)
	}
	return set, nil
}

// Write replaces what is stored. The empty set deletes the parameter. Of two writers, the later wins.
func (s Store) Write(ctx context.Context, set override.Set) error {
	if set.Empty() {
		_, err := s.api.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &s.name}, s.options)
		if err != nil && !awsx.NotFound(err) {
			return fmt.Errorf("clear the overrides in %s: %w", s.name, err)
		}
		return nil
	}
	value, err := override.Encode(set, s.stackID)
	if err != nil {
		return fmt.Errorf("%w: %w", override.ErrInvalid, err)
	}
	input := &ssm.PutParameterInput{Name: &s.name, Value: &value, Type: types.ParameterTypeString, Overwrite: new(true)}
	if _, err := s.api.PutParameter(ctx, input, s.options); err != nil {
		return fmt.Errorf("write the overrides to %s: %w", s.name, err)
	}
	return nil
}

func (s Store) options(o *ssm.Options) {
	o.Region = s.region
	o.Retryer = awsx.RetryingWrites(o.Retryer)
}

package override

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/helmteardown/helm-teardown/internal/awsx"
)

const (
	// Version is the format of the stored overrides.
	Version = 1
	// maxBytes is what a standard SSM parameter holds.
	maxBytes = 4096
)

// ErrInvalid marks overrides that can be neither stored nor obeyed, as opposed to a failed call.
var ErrInvalid = errors.New("invalid overrides")

// stored is the parameter's value.
type stored struct {
	Version int    `json:"version"`
	StackID string `json:"stackId"`
	Set
}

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

// NewStore calls nothing. It fails on a malformed stack id or cluster name.
func NewStore(api API, stackID, cluster string) (Store, error) {
	stack, err := awsx.ParseStack(stackID)
	if err := errors.Join(err, awsx.CheckClusterName(cluster)); err != nil {
		return Store{}, err
	}
	name := "/helm-teardown/" + stack.Name + "/" + stack.UUID + "/overrides/" + cluster
	return Store{api: api, stackID: stackID, region: stack.Region, name: name}, nil
}

// Name is the parameter's name.
func (s Store) Name() string { return s.name }

// Read returns the empty set if nothing is stored.
func (s Store) Read(ctx context.Context) (Set, error) {
	out, err := s.api.GetParameter(ctx, &ssm.GetParameterInput{Name: &s.name}, s.options)
	switch {
	case awsx.NotFound(err):
		return Set{}, nil
	case err != nil:
		return Set{}, fmt.Errorf("read the overrides in %s: %w", s.name, err)
	}
	set, err := decode(aws.ToString(out.Parameter.Value), s.stackID)
	if err != nil {
		return Set{}, fmt.Errorf("%w in %s: %w", ErrInvalid, s.name, err)
	}
	return set, nil
}

// Write replaces what is stored. The empty set deletes the parameter. Of two writers, the later wins.
func (s Store) Write(ctx context.Context, set Set) error {
	if set.Empty() {
		_, err := s.api.DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &s.name}, s.options)
		if err != nil && !awsx.NotFound(err) {
			return fmt.Errorf("clear the overrides in %s: %w", s.name, err)
		}
		return nil
	}
	value, err := encode(set, s.stackID)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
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

func encode(set Set, stackID string) (string, error) {
	if err := set.Validate(); err != nil {
		return "", err
	}
	data, err := json.Marshal(stored{Version: Version, StackID: stackID, Set: set})
	if err != nil {
		return "", err
	}
	// SSM refuses "{{", which JSON has only inside strings, where it can be escaped.
	value := strings.ReplaceAll(string(data), "{{", `\u007b\u007b`)
	if len(value) > maxBytes {
		return "", fmt.Errorf("they would take %d bytes, and an SSM parameter holds %d: clear some first", len(value), maxBytes)
	}
	return value, nil
}

// decode is strict, because an override that was dropped could delete what it was meant to keep.
func decode(value, stackID string) (Set, error) {
	var head struct{ Version int }
	if err := json.Unmarshal([]byte(value), &head); err != nil {
		return Set{}, err
	}
	if head.Version != Version {
		return Set{}, fmt.Errorf("they are in format version %d, and this program reads version %d", head.Version, Version)
	}
	var doc stored
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&doc); err != nil {
		return Set{}, err
	}
	if doc.StackID != stackID {
		return Set{}, fmt.Errorf("they were written for another stack, %.300q", doc.StackID)
	}
	return doc.Set, doc.Validate()
}

package awsx

import (
	"cmp"
	"errors"

	"github.com/aws/aws-lambda-go/lambda/messages"
)

// Named gives err the errorType under which a caller of the function sees it.
// Without one that is AWS's error code, or else "Error".
func Named(name string, err error) error { return namedError{err, name} }

type namedError struct {
	error
	name string
}

func (e namedError) Unwrap() error { return e.error }

// LambdaError is an error as a function returns it: with its type, and short enough for CloudFormation.
func LambdaError(err error) error {
	named, _ := errors.AsType[namedError](err)
	return messages.InvokeResponse_Error{
		Type:    cmp.Or(named.name, Code(err), "Error"),
		Message: Fit(err.Error(), MaxMessageBytes),
	}
}

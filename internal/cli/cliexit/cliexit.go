// Package cliexit maps errors to the CLI's exit codes. It imports only the standard library.
package cliexit

import "errors"

// The exit codes.
const (
	Done     = 0
	Failed   = 1
	BadUsage = 2
)

// ErrReported fails a command whose output has already said why.
var ErrReported = errors.New("failure already reported")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as bad usage or input. It keeps nil as nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Code is the exit code for a command's result.
func Code(err error) int {
	switch {
	case err == nil:
		return Done
	case errors.As(err, &usageError{}):
		return BadUsage
	default:
		return Failed
	}
}

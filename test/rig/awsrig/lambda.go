package awsrig

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Call is one invocation of a function.
type Call struct {
	Function string
	Event    json.RawMessage
	region   string
	// qualifier is the version or the alias that was called, after its colon.
	qualifier string
}

// ServiceError is Lambda refusing an invocation. The function does not run.
type ServiceError struct {
	Status int
	Code   string
}

func (e *ServiceError) Error() string { return e.Code }

// ErrNotReady is Lambda's answer while it wakes a function that it had made inactive.
var ErrNotReady = &ServiceError{Status: http.StatusBadGateway, Code: "ResourceNotReadyException"}

// FunctionError is a function that ran and failed.
type FunctionError struct{ Payload json.RawMessage }

func (e *FunctionError) Error() string { return string(e.Payload) }

func functionError(kind, format string, args ...any) *FunctionError {
	payload, _ := json.Marshal(map[string]string{"errorType": kind, "errorMessage": fmt.Sprintf(format, args...)})
	return &FunctionError{Payload: payload}
}

// Handler serves a function in process. Its context ends only when the rig stops: as on Lambda,
// a caller that gives up does not stop it.
type Handler func(ctx context.Context, event json.RawMessage) (any, error)

// StandIn serves the named function with a handler of the caller's, and returns its ARN.
func (a *AWS) StandIn(name string, handler Handler) string {
	a.functions.mu.Lock()
	defer a.functions.mu.Unlock()
	a.functions.standIns[name] = handler
	return fmt.Sprintf("arn:aws:lambda:%s:%s:function:%s", Region, Account, name)
}

// ColdStarts has every later call of the functions whose names begin with prefix land in a new process.
func (a *AWS) ColdStarts(prefix string) {
	a.functions.mu.Lock()
	defer a.functions.mu.Unlock()
	a.functions.cold = append(a.functions.cold, prefix)
}

// BeforeInvoke calls hook ahead of each invocation of the functions whose names begin with prefix.
// The hook may block. An error from it, such as ErrNotReady, is the invocation's result.
func (a *AWS) BeforeInvoke(prefix string, hook func(Call) error) {
	a.functions.mu.Lock()
	defer a.functions.mu.Unlock()
	a.functions.hooks = append(a.functions.hooks, func(call Call) error {
		if !strings.HasPrefix(call.Function, prefix) {
			return nil
		}
		return hook(call)
	})
}

// Invoke calls a function in the rig's region and waits for its result.
func (a *AWS) Invoke(function string, event json.RawMessage) (json.RawMessage, error) {
	return a.functions.invoke(Call{Function: function, Event: event, region: Region})
}

// Usage is what one function has done so far.
type Usage struct {
	// Function is "STACK-LOGICALID-SUFFIX", unless the template names it.
	Function    string
	Invocations int
	// Busy is the sum of the invocations' durations, without start-ups.
	Busy time.Duration
	// StartUps has, for each process, the time until it asked for its first event.
	StartUps []time.Duration
	// PeakRSS is the most bytes that one process held. It is zero where there is no /proc.
	PeakRSS  int64
	MemoryMB int
	// Log is everything its processes printed.
	Log string
}

// Usage covers, in order of name, the functions that have run and whose names begin with prefix.
// It outlives their stack.
func (a *AWS) Usage(prefix string) []Usage {
	a.functions.mu.Lock()
	defer a.functions.mu.Unlock()
	var all []Usage
	for _, name := range slices.Sorted(maps.Keys(a.functions.records)) {
		if strings.HasPrefix(name, prefix) {
			all = append(all, a.functions.records[name].snapshot())
		}
	}
	return all
}

func requestID() string { return strings.ToLower(rand.Text()) }

package awsrig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// idleLimit is how long a process waits for another call. Lambda keeps one for minutes.
const idleLimit = time.Minute

// functions is the rig's Lambda service: one process for each concurrent call, reused while it is warm.
type functions struct {
	aws    *AWS
	ctx    context.Context
	cancel context.CancelFunc
	code   sync.Map // digest to a func() (string, error) that unpacks it once

	mu        sync.Mutex
	standIns  map[string]Handler
	hooks     []func(Call) error
	cold      []string
	records   map[string]*record
	sandboxes map[*sandbox]bool // true while idle
}

func newFunctions(a *AWS) *functions {
	f := &functions{aws: a, standIns: map[string]Handler{}, records: map[string]*record{}, sandboxes: map[*sandbox]bool{}}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f
}

func (f *functions) invoke(call Call) (json.RawMessage, error) {
	f.mu.Lock()
	hooks, standIn := f.hooks, f.standIns[call.Function]
	f.mu.Unlock()
	for _, hook := range hooks {
		if err := hook(call); err != nil {
			return nil, err
		}
	}
	if standIn != nil {
		result, err := standIn(f.ctx, call.Event)
		if err != nil {
			return nil, functionError("Error", "%v", err)
		}
		return json.Marshal(result)
	}

	spec := functionSpec{Name: call.Function, Region: call.region}
	if err := f.aws.moto.control(f.ctx, http.MethodGet, spec.path(), nil, &spec); errors.Is(err, errNotFound) {
		return nil, &ServiceError{Status: http.StatusNotFound, Code: "ResourceNotFoundException"}
	} else if err != nil {
		return nil, err
	}
	log := f.record(spec)
	s, err := f.acquire(spec, log)
	if err != nil {
		fmt.Fprintln(log, err)
		return nil, err
	}
	defer f.release(s)
	return s.invoke(f.ctx, call)
}

func (f *functions) record(spec functionSpec) *record {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.records[spec.Name] == nil {
		f.records[spec.Name] = &record{usage: Usage{Function: spec.Name, MemoryMB: spec.Memory}}
	}
	return f.records[spec.Name]
}

// acquire takes an idle process that can serve the function, or starts one.
func (f *functions) acquire(spec functionSpec, log *record) (*sandbox, error) {
	cmd, err := f.command(spec)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	for s, idle := range f.sandboxes {
		if idle && (s.spec.equal(spec) || s.spec.canBecome(spec)) && s.alive() {
			f.sandboxes[s] = false
			s.assign(spec, cmd.Env, log)
			return s, nil
		}
	}
	s, err := startSandbox(cmd, spec, log)
	if err != nil {
		return nil, err
	}
	f.sandboxes[s] = false
	return s, nil
}

// release makes s idle, and ends the processes that have been idle for too long.
func (f *functions) release(s *sandbox) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sandboxes[s], s.idleSince = true, time.Now()
	if !s.spec.isNode() && slices.ContainsFunc(f.cold, func(prefix string) bool { return strings.HasPrefix(s.spec.Name, prefix) }) {
		s.idleSince = time.Time{}
	}
	for s, idle := range f.sandboxes {
		if idle && (!s.alive() || time.Since(s.idleSince) > idleLimit) {
			s.stop()
			delete(f.sandboxes, s)
		}
	}
}

func (f *functions) stop() {
	f.cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	for s := range f.sandboxes {
		s.stop()
	}
}

// record gathers one function's Usage. Its processes write their output to it.
type record struct {
	mu    sync.Mutex
	usage Usage
	log   strings.Builder
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *record) update(change func(*Usage)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.usage)
}

func (r *record) snapshot() Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	usage := r.usage
	usage.StartUps, usage.Log = slices.Clone(usage.StartUps), r.log.String()
	return usage
}

package awsrig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// sandbox is one process of a function, and the Lambda Runtime API that it polls. It serves one call at a time.
type sandbox struct {
	spec      functionSpec
	env       []string
	record    atomic.Pointer[record]
	api       *httptest.Server
	process   *host.Process
	pid       int
	started   func()
	events    chan Call
	results   chan result
	idleSince time.Time
}

type result struct {
	payload json.RawMessage
	err     error
}

func startSandbox(cmd *exec.Cmd, spec functionSpec, log *record) (*sandbox, error) {
	s := &sandbox{events: make(chan Call), results: make(chan result, 1)}
	s.assign(spec, cmd.Env, log)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /2018-06-01/runtime/invocation/next", s.serveNext)
	routes.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{outcome}", s.serveResult)
	s.api = httptest.NewServer(routes)

	cmd.Env = append(cmd.Env, "AWS_LAMBDA_RUNTIME_API="+s.api.Listener.Addr().String())
	cmd.Stdout, cmd.Stderr = s, s
	spawned := time.Now()
	s.started = sync.OnceFunc(func() {
		log.update(func(u *Usage) { u.StartUps = append(u.StartUps, time.Since(spawned)) })
	})
	var err error
	if s.process, err = host.Start(cmd); err != nil {
		s.api.Close()
		return nil, fmt.Errorf("%w (the rig runs only %s code)", err, Architecture())
	}
	s.pid = cmd.Process.Pid
	return s, nil
}

// assign says which function the next call is for. The sandbox must be idle.
func (s *sandbox) assign(spec functionSpec, env []string, log *record) {
	s.spec, s.env = spec, env
	s.record.Store(log)
}

// Write takes the process's output.
func (s *sandbox) Write(p []byte) (int, error) { return s.record.Load().Write(p) }

func (s *sandbox) invoke(ctx context.Context, call Call) (json.RawMessage, error) {
	select {
	case s.events <- call:
	case <-s.process.Done():
		return nil, s.exited()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer s.measure(time.Now())
	select {
	case r := <-s.results:
		return r.payload, r.err
	case <-s.process.Done():
		return nil, s.exited()
	case <-time.After(s.timeout()):
		s.stop()
		return nil, functionError("Sandbox.Timedout", "Task timed out after %d.00 seconds", s.spec.Timeout)
	}
}

func (s *sandbox) timeout() time.Duration { return time.Duration(s.spec.Timeout) * time.Second }

func (s *sandbox) exited() error {
	return functionError("Runtime.ExitError", "Runtime exited with error: %v", s.process.Wait())
}

func (s *sandbox) serveNext(w http.ResponseWriter, r *http.Request) {
	s.started()
	select {
	case call := <-s.events:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", requestID())
		w.Header().Set("Lambda-Runtime-Invoked-Function-Arn", s.spec.ARN+call.qualifier)
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(s.timeout()).UnixMilli(), 10))
		if s.spec.isNode() {
			w.Header().Set("X-Rig-Environment", url.Values{"variable": s.env}.Encode())
		}
		_, _ = w.Write(call.Event)
	case <-r.Context().Done():
	}
}

func (s *sandbox) serveResult(w http.ResponseWriter, r *http.Request) {
	payload, err := io.ReadAll(r.Body)
	if err == nil && r.PathValue("outcome") == "error" {
		err = &FunctionError{Payload: payload}
	}
	s.results <- result{payload, err}
	w.WriteHeader(http.StatusAccepted)
}

var peakResident = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func (s *sandbox) measure(began time.Time) {
	busy := time.Since(began)
	var kilobytes int64
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid)) // absent off Linux, or once it has ended
	if match := peakResident.FindSubmatch(status); match != nil {
		kilobytes, _ = strconv.ParseInt(string(match[1]), 10, 64)
	}
	s.record.Load().update(func(u *Usage) {
		u.Invocations++
		u.Busy += busy
		u.PeakRSS = max(u.PeakRSS, kilobytes<<10)
	})
}

func (s *sandbox) alive() bool {
	select {
	case <-s.process.Done():
		return false
	default:
		return true
	}
}

func (s *sandbox) stop() {
	s.process.Stop()
	s.api.Close()
}

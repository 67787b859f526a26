package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/helmteardown/helm-teardown/internal/handler/drain"
)

// blow is what happens at the chosen mutating call.
type blow int

const (
	killedBefore blow = iota // the worker dies before the request is sent
	killedAfter              // it dies once the server has acted
	refused                  // the request fails for longer than the client's own retries
	answerLost               // the server acts, and the connection drops
	aborted                  // the whole execution ends there, and a second delete follows
	blows
)

func (b blow) String() string {
	return [...]string{"killed before", "killed after", "refused", "answer lost", "aborted"}[b]
}

// A teardown of the usual scene makes at least usualCalls mutating calls, and of the whole scene a few less than calls.
const (
	usualCalls = 30
	calls      = 40
)

// weather is all that goes wrong in one run. It follows from the run's number alone.
type weather struct {
	call int
	blow blow
	// noise is the chance that any other request meets a 429, a 5xx, a dropped connection or an expired token.
	noise      float64
	duplicates bool
	restart    bool
	// lateInstall is how many listings miss a running install. Zero means that there is none.
	lateInstall int
	declared    bool
	namespace   bool
}

func forecast(run int) weather {
	random := rand.New(rand.NewPCG(uint64(run), 0))
	w := weather{
		call: run%calls + 1, blow: blow(run / calls % int(blows)),
		noise: []float64{0, 0.03, 0.12}[random.IntN(3)], duplicates: random.IntN(3) == 0,
		restart: run%50 == 23, declared: random.IntN(3) == 0, namespace: random.IntN(6) == 0,
	}
	w.namespace = w.namespace || w.call > usualCalls
	if random.IntN(8) == 0 {
		w.lateInstall = 1 + random.IntN(2)
	}
	return w
}

func (w weather) String() string {
	text := fmt.Sprintf("%s at call %d, noise %.2f", w.blow, w.call, w.noise)
	for _, name := range w.extras() {
		text += ", " + name
	}
	return text
}

func (w weather) extras() (names []string) {
	for i, on := range []bool{w.duplicates, w.restart, w.lateInstall > 0, w.declared, w.namespace} {
		if on {
			names = append(names, []string{"duplicate invocations", "API server restart", "lagging listing", "scope declared", "own namespace"}[i])
		}
	}
	return names
}

var errDropped = fmt.Errorf("injected: %w", syscall.ECONNRESET)

// network sits between the worker's token and the API server.
type network struct {
	weather
	admin string

	mu       sync.Mutex
	random   *rand.Rand
	mutating int
	struck   bool
	refusing string
	refusals int
	expired  map[string]bool
	tally    map[string]int
}

// process is one worker's life. Once it is dead, nothing that it sends arrives.
type process struct {
	*network
	next http.RoundTripper
	life context.Context
	kill context.CancelCauseFunc
}

var (
	errKilled  = errors.New("the worker was killed")
	errAborted = errors.New("the execution was aborted")
)

// decide gives the fault for one request, if any.
func (n *network) decide(r *http.Request) (fault string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.tally[fault]++ }()
	token := r.Header.Get("Authorization")
	if n.expired[token] {
		return "expired token"
	}
	if r.Method != http.MethodGet {
		if n.mutating++; n.mutating == n.call {
			n.struck, n.refusing, n.refusals = true, r.URL.Path, 4
			return n.blow.String()
		}
		if n.refusals--; n.blow == refused && r.URL.Path == n.refusing && n.refusals >= 0 {
			return "500"
		}
	}
	if n.random.Float64() >= n.noise {
		return ""
	}
	if n.random.IntN(60) == 0 {
		n.expired[token] = true
		return "expired token"
	}
	return []string{"429", "500", "503", "dropped", answerLost.String()}[n.random.IntN(5)]
}

func (p *process) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.life.Err() != nil {
		return nil, errKilled
	}
	fault := p.decide(r)
	if code := map[string]int{"429": 429, "500": 500, "503": 503, refused.String(): 500, "expired token": 401}[fault]; code != 0 {
		return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody, Request: r}, nil
	}
	switch fault {
	case "dropped":
		return nil, errDropped
	case killedBefore.String():
		p.kill(errKilled)
		return nil, errKilled
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+p.admin)
	response, err := p.next.RoundTrip(r)
	if err != nil || fault == "" {
		return response, err
	}
	response.Body.Close()
	if cause := map[string]error{killedAfter.String(): errKilled, aborted.String(): errAborted}[fault]; cause != nil {
		p.kill(cause)
	}
	return nil, errDropped
}

// installer is an install workflow whose one execution the listings miss at first. Stopping it does not stop its task.
type installer struct {
	drain.API
	misses  int
	stopped bool
	task    func()
}

func (i *installer) ListExecutions(context.Context, *sfn.ListExecutionsInput, ...func(*sfn.Options)) (*sfn.ListExecutionsOutput, error) {
	if i.misses--; i.misses >= 0 || i.stopped {
		return &sfn.ListExecutionsOutput{}, nil
	}
	return &sfn.ListExecutionsOutput{Executions: []types.ExecutionListItem{{ExecutionArn: new("install"), Name: new("install")}}}, nil
}

func (i *installer) StopExecution(context.Context, *sfn.StopExecutionInput, ...func(*sfn.Options)) (*sfn.StopExecutionOutput, error) {
	i.stopped = true
	i.task()
	return &sfn.StopExecutionOutput{}, nil
}

package engine

import (
	"cmp"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/plan"
)

// survey sums up a release's steps. Each is untried, is being retried, or has been given up on.
type survey struct {
	// sendable leaves out the steps that have to wait.
	sendable         []plan.Step
	untried, retried int
	// cause is the first refusal, or else says that an object is put back. final is set if some step has been given up on.
	cause *report.Cause
	final bool
}

// survey looks at how a release's steps have fared. In a release, one that has failed holds back the later waves.
func (r *round) survey(planned *plan.Release) survey {
	var s survey
	var back *report.Cause
	var failing *plan.Step
	var settling, hookPauses bool
	for _, step := range planned.Steps {
		if failing != nil && step.Wave > failing.Wave && planned.ID != ident.Cluster {
			break
		}
		a := r.cache.attemptOn(step.ID)
		settling = settling || step.Settle > 0 && !r.settled(planned.ID, step)
		switch {
		case settling, a.comesBackForGood(step):
		case r.passed(a.notBefore):
			s.sendable = append(s.sendable, step)
		case a.failures > 0:
			hookPauses = step.Change().Create != nil
		}

		switch {
		case step.IsJournal() && len(planned.Steps) > 1 && !a.tried(step): // it fares as the steps that it goes before
			continue
		case a.comesBackForGood(step), a.cause != nil && a.final:
			s.final = true
		case a.tried(step):
			s.retried++
		default:
			s.untried++
			continue
		}
		if a.failures > 0 {
			failing, s.cause = &step, cmp.Or(s.cause, a.cause)
		}
		if back == nil && a.done[step.Verb] > 1 && (a.failures == 0 || a.comesBackForGood(step)) {
			back = report.About(step.ID, report.KeepsComingBack, "is put back each time, by something that still runs")
		}
	}
	if hookPauses { // each try at a hook begins with the journal, so that waits too
		s.sendable = slices.DeleteFunc(s.sendable, plan.Step.IsJournal)
	}
	s.cause = cmp.Or(s.cause, back)
	return s
}

// settled reports whether a release's last delete has stood for long enough. If this round has sent none, the one before may have.
func (r *round) settled(id ident.Release, step plan.Step) bool {
	return r.passed(cmp.Or(r.lastDelete[id], r.began).Add(step.Settle))
}

// strayIsNew reports whether there is a step for a stray that has not been tried yet. If another process left the
// strays in trouble, the steps that it left are not new. Otherwise each new process would start their time again.
func (c *cache) strayIsNew(steps []plan.Step, inTrouble bool) bool {
	if c.inherited == nil {
		c.inherited = map[ident.Object]bool{}
		for _, step := range steps {
			c.inherited[step.ID] = inTrouble
		}
	}
	return slices.ContainsFunc(steps, func(step plan.Step) bool { return !c.inherited[step.ID] && !c.attemptOn(step.ID).tried(step) })
}

func (a *attempt) tried(step plan.Step) bool {
	return a.failures > 0 || a.done[step.Verb] > 0 && step.Verb != plan.RunHook
}

func (a *attempt) comesBackForGood(step plan.Step) bool {
	return !step.IsJournal() && a.done[step.Verb] > maxReturns
}

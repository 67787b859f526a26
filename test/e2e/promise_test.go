package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// TestTheConstructMakesNoGeneratedAppWorse deploys and destroys each app without the construct, and then with it.
// With it, a destroy that passed still passes, unless it is refused beforehand over data, or over something
// that stays. Nothing is lost that would have survived, and the plan and the report are true once the stack has gone.
func TestTheConstructMakesNoGeneratedAppWorse(t *testing.T) {
	t.Parallel()
	for _, a := range generatedApps() {
		t.Run(fmt.Sprint(a.seed), func(t *testing.T) {
			s := begin(t)
			t.Log(a)
			without, with := a.designs()

			passed := !slices.ContainsFunc(s.deployApp(a, without), func(stack string) bool { return !s.deletes(stack) })
			survivors := s.survivors(a)
			require.NoError(t, s.cluster.Reset(t.Context()))

			outcome := "deleted"
			for _, stack := range s.deployApp(a, with) {
				if outcome = s.deleteAndJudge(a, stack); outcome != "deleted" {
					break
				}
			}
			t.Logf("Deleted without the construct: %t. With it: %s", passed, outcome)
			if passed {
				assert.NotEqual(t, "failed", outcome, s.stack.Reason())
				assert.Subset(t, s.survivors(a), survivors, "lost only with the construct")
			}
			if outcome == "deleted" && !a.clusterStays() {
				assert.Zero(t, s.inAWS())
			}
		})
	}
}

func (a app) clusterStays() bool { return a.RetainCluster || a.leavesCluster }

// patchesInNestedStack reports whether CloudFormation may delete the nested stack before the teardown, which no plan foresees.
func (a app) patchesInNestedStack() bool {
	return slices.ContainsFunc(a.Parts, func(p stackrig.Part) bool { return p.Stack == "nested" && p.Patch != "" })
}

// deployApp gives the stacks that are to be destroyed, in that order.
func (s *scenario) deployApp(a app, design stackrig.Design) []string {
	s.name = design.Name
	require.NoError(s.t, s.attach(s.name))
	s.cluster.ServeKubectl(s.name)
	stacks := []string{s.name}
	if a.Parts[len(a.Parts)-1].Stack == "apps" {
		stacks = append(stacks, s.name+"-apps")
	}
	for _, stack := range stacks {
		template, err := assembly.Template(stack, stack)
		require.NoError(s.t, err)
		s.operate("CREATE_COMPLETE", func(ctx context.Context) (awsrig.Stack, error) {
			return rig.CreateStack(ctx, stack, template.String(), nil)
		})
	}
	s.Install("others/theirs", "app", a.theirs...)
	s.awaitLoadBalancers(len(slices.DeleteFunc(s.Contents().Names(), func(name string) bool { return !strings.HasPrefix(name, "Ingress.") })))
	if slices.Reverse(stacks); a.leavesCluster {
		return stacks[:1]
	}
	return stacks
}

func (s *scenario) deletes(stack string) bool {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	var err error
	s.stack, err = rig.DeleteStack(ctx, stack)
	require.NoError(s.t, err)
	s.shown = append(s.shown, s.stack.Reason())
	return s.stack.Status == "DELETE_COMPLETE"
}

// lasting matches the objects that have the same name in each deployment of an app, and that Kubernetes does not collect later.
var lasting = regexp.MustCompile(`^(Deployment|StatefulSet|Ingress|Widget|NodePool|Service|ConfigMap|Secret|Namespace|PersistentVolumeClaim)[./]`)

// survivors lists the volumes that are left and, if the cluster stays, its objects.
func (s *scenario) survivors(a app) []string {
	left := s.volumes()
	for name, o := range s.Contents() {
		if a.clusterStays() && lasting.MatchString(name) && o.DeletionTimestamp == nil {
			left = append(left, name)
		}
	}
	return left
}

// protecting are the codes with which a teardown refuses to take away what something else needs.
var protecting = []report.Code{report.KeptObjectBlocks, report.OutOfScopeBlocks, report.StrayBlocks}

// deleteAndJudge deletes a stack with the construct, and checks its plan and its report. The result is "deleted", "refused" or "failed".
func (s *scenario) deleteAndJudge(a app, stack string) string {
	plan, exit := s.runCLI("plan", "--stack", stack)
	before := s.contents()
	deleted := s.deletes(stack)
	if !a.patchesInNestedStack() {
		assert.Equal(s.t, exit == 0, deleted, "%s\n%s", plan, s.stack.Reason())
	}
	executions, err := rig.Teardowns(s.t.Context(), stack)
	require.NoError(s.t, err)
	require.NotEmpty(s.t, executions, s.stack.Reason())
	last := executions[len(executions)-1]
	if deleted {
		var result report.Report
		require.NoError(s.t, json.Unmarshal(last.Output, &result))
		s.assertTrue(result, before)
		return "deleted"
	}
	s.t.Log(s.stack.Reason())
	somethingStays := a.theirs != nil || strings.Contains(last.Cause, "It is data") || slices.ContainsFunc(a.Parts, func(p stackrig.Part) bool { return p.Retained })
	unchanged := maps.Equal(before, s.contents()) || a.patchesInNestedStack() && !slices.Contains(last.States(), workflow.StageOf(workflow.Quiesce).Name)
	if somethingStays && slices.Contains(protecting, report.Code(last.Error)) && unchanged {
		return "refused"
	}
	return "failed"
}

var volumeID = regexp.MustCompile(`vol-[-\w]+`)

// assertTrue checks a report against the cluster, given what that held before.
func (s *scenario) assertTrue(result report.Report, before map[string]string) {
	for _, release := range removed(result) {
		assert.False(s.t, !release.IsManifest() && s.Installed(release), "%s is called removed", release)
	}
	assert.Subset(s.t, s.volumes(), volumeID.FindAllString(notes(result, report.Kept), -1), "a volume is called kept")
	now := s.contents()
	for name, state := range before {
		o, _ := ident.ParseObject(name) // the rig wrote it
		calledKept := slices.ContainsFunc(result.Notes, func(n report.Note) bool { return n.Kind == report.Kept && names(n, o) })
		assert.False(s.t, calledKept && now[name] != state, "%s is called kept:\n%s", name, result.Text())
	}
}

// names reports whether a note is about an object. One note can be about several, as in "Secret a/b; Pod a/c, a/d".
func names(n report.Note, o ident.Object) bool {
	return slices.ContainsFunc(strings.Split(n.Object, "; "), func(ofOneKind string) bool {
		words := strings.Fields(strings.ReplaceAll(ofOneKind, ",", ""))
		return slices.Contains(words, o.Kind.Kind) && slices.Contains(words, o.Path())
	})
}

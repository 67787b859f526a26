package helm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// Event is when a hook runs.
type Event = release.HookEvent

// The events of an uninstall.
const (
	PreDelete  = release.HookPreDelete
	PostDelete = release.HookPostDelete
)

// MarkAnnotation is on every object that a teardown created for a hook.
const MarkAnnotation = object.OwnAnnotationPrefix + "hook"

// Hook is one object that a hook creates.
type Hook struct {
	ID ident.Object
	// Events is empty for a hook that only an older revision has.
	Events []Event
	// The delete policies. Replace is also the default.
	Replace, DeleteOnSuccess bool
	// FailedInHelm is set if it failed as a post-delete hook of a release that Helm has uninstalled.
	FailedInHelm bool

	// passedInHelm is set if the record shows that it succeeded as a pre-delete hook of "helm uninstall".
	passedInHelm bool
	manifest     object.Body // only for delete hooks; it may hold chart values
}

// Runs reports whether the hook has to run to completion, and not merely exist.
func (h Hook) Runs() bool { return h.ID.Kind == object.Job || h.ID.Kind == object.Pod }

// Object describes the object that a hook will make.
func (h Hook) Object() *object.Object { return object.Unapplied(h.ID, h.manifest) }

// ServicesNamed lists the Services that a hook's pod may call.
func (h Hook) ServicesNamed() []ident.Object { return h.manifest.ServicesNamed(h.ID.Namespace) }

// HooksOf lists the hooks of an event, in the order in which they run.
func (r *Release) HooksOf(event Event) []Hook {
	return lists.Only(r.Hooks, func(h Hook) bool { return slices.Contains(h.Events, event) })
}

// HooksDue lists the hooks of an event that have yet to pass, in the order in which they run.
//
// Only the journal, or Helm's own record of the hook, shows that one has passed. The status "uninstalling"
// does not: Helm stores it before it runs the hooks, and leaves it when one refuses.
func (r *Release) HooksDue(event Event) []Hook {
	if r.isPast(event) {
		return nil
	}
	return lists.Except(r.HooksOf(event), func(h Hook) bool { return r.hasPassed(event, h) })
}

// HooksPassed lists the pre-delete hooks that have passed, for as long as the release's workloads have not been deleted.
func (r *Release) HooksPassed() []Hook {
	if r.isPast(PreDelete) {
		return nil
	}
	return lists.Only(r.HooksOf(PreDelete), func(h Hook) bool { return r.hasPassed(PreDelete, h) })
}

func (r *Release) isPast(event Event) bool {
	if len(r.Revisions) == 0 || r.Revisions[0].Status == release.StatusUninstalled {
		return true
	}
	return event == PreDelete && !r.Journal.Phase.Before(workflow.Resources)
}

func (r *Release) hasPassed(event Event, h Hook) bool {
	return event == PreDelete && h.passedInHelm || slices.Contains(r.Journal.Passed, hookKey(event, h))
}

// HookOf finds the hook that made a live object, if it is one of this release's.
func (r *Release) HookOf(o *object.Object) (Hook, bool) {
	if !o.HasAnnotation(object.HookAnnotation) || cmp.Or(o.Release(), r.Annotated()) != r.Annotated() {
		return Hook{}, false
	}
	for _, h := range r.Hooks {
		if h.ID == o.ID || h.ID.Kind.Object("", h.ID.Name) == o.ID {
			return h, true
		}
	}
	return Hook{}, false
}

// passedInUninstall tells a hook's success during an uninstall from its success at an install or an upgrade.
func passedInUninstall(info *release.Info, h *release.Hook) bool {
	return info.Status == release.StatusUninstalling && h.LastRun.Phase == release.HookPhaseSucceeded &&
		!info.Deleted.IsZero() && !h.LastRun.StartedAt.Before(info.Deleted)
}

func failedAfterUninstall(info *release.Info, h *release.Hook) bool {
	return info.Status == release.StatusUninstalled && h.LastRun.Phase == release.HookPhaseFailed && slices.Contains(h.Events, PostDelete)
}

func decodeHooks(record *object.Object, info *release.Info, stored []*release.Hook) (hooks []Hook, ok bool) {
	stored = slices.DeleteFunc(stored, isNil)
	slices.SortStableFunc(stored, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	for i, s := range stored {
		forDelete := slices.Contains(s.Events, PreDelete) || slices.Contains(s.Events, PostDelete)
		var manifests []object.Body
		for document := range documents(s.Manifest) {
			parse := heads
			if forDelete {
				parse = objects
			}
			bodies, ok := parse(document)
			if !ok {
				return nil, false
			}
			manifests = append(manifests, bodies...)
		}
		for _, m := range manifests {
			hook := Hook{
				ID:              manifestID(m),
				Events:          s.Events,
				Replace:         len(s.DeletePolicies) == 0 || slices.Contains(s.DeletePolicies, release.HookBeforeHookCreation),
				DeleteOnSuccess: slices.Contains(s.DeletePolicies, release.HookSucceeded),
				FailedInHelm:    failedAfterUninstall(info, s),
				passedInHelm:    passedInUninstall(info, s),
			}
			if hook.ID.Name == "" { // a retry has to find the same object, so the name cannot be random
				sum := sha256.Sum256(fmt.Append(nil, record.UID, i))
				hook.ID.Name = fmt.Sprintf("%.57s%x", m.Text("metadata", "generateName"), sum[:3])
			}
			if forDelete {
				hook.manifest = m
			}
			hooks = append(hooks, hook)
		}
	}
	return hooks, true
}

// Mark says which attempt created a hook's object.
type Mark struct {
	Version int       `json:"version"`
	Record  types.UID `json:"record"`
	Event   Event     `json:"event"`
	Run     string    `json:"run"`
	// Until is when that attempt gives up. A hook still running after it has hung.
	Until time.Time `json:"until"`
}

// Manifest is the object to create for a hook, marked as this attempt's.
func (r *Release) Manifest(h Hook, event Event, run string, until time.Time) object.Body {
	mark, _ := json.Marshal(Mark{formatVersion, r.Newest().UID, event, run, until.UTC()}) // plain data
	u := (&unstructured.Unstructured{Object: h.manifest}).DeepCopy()
	annotations := object.Body(u.Object).Map("metadata", "annotations")
	if annotations == nil {
		annotations = object.Body{release.HookAnnotation: string(event)} // an item of a List
	}
	annotations[MarkAnnotation] = string(mark)
	_ = unstructured.SetNestedMap(u.Object, annotations, "metadata", "annotations") // without metadata the create fails
	// A Job that removed itself could not be told from one that never ran. Finished Jobs are removed anyway.
	if h.ID.Kind == object.Job {
		unstructured.RemoveNestedField(u.Object, "spec", "ttlSecondsAfterFinished")
	}
	return u.Object
}

// MarkOf reads the mark of an object that was created for these very records. Otherwise it is empty.
func (r *Release) MarkOf(o *object.Object) Mark {
	var mark Mark
	if json.Unmarshal([]byte(o.Annotations[MarkAnnotation]), &mark) != nil || mark.Version != formatVersion ||
		len(r.Records) == 0 || mark.Record != r.Newest().UID {
		return Mark{}
	}
	return mark
}

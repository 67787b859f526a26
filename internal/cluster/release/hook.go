package release

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	helm "helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// Event is when a hook runs.
type Event = helm.HookEvent

// The events of an uninstall.
const (
	PreDelete  = helm.HookPreDelete
	PostDelete = helm.HookPostDelete
)

// HookAnnotation is on every object that a hook created.
const HookAnnotation = helm.HookAnnotation

const hookMarkAnnotation = "helm-teardown/hook"

// Hook is one object that a hook creates.
type Hook struct {
	ID ident.Object
	// Events is empty for a hook that only an older revision has.
	Events []Event
	// The delete policies. Replace is also the default.
	Replace, DeleteOnSuccess, DeleteOnFailure bool

	manifest kube.Body // only for delete hooks; it may hold chart values
}

// Runs reports whether the hook has to run to completion, and not merely exist.
func (h Hook) Runs() bool { return h.ID.Kind == kube.Job || h.ID.Kind == kube.Pod }

// HooksFor lists the hooks of an event, in the order in which they run.
func (c *Content) HooksFor(event Event) []Hook {
	// Helm stores "uninstalling" only after the pre-delete hooks have passed.
	if c.status == helm.StatusUninstalled || c.status == helm.StatusUninstalling && event == PreDelete {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Hooks), func(h Hook) bool { return !slices.Contains(h.Events, event) })
}

func decodeHooks(id ident.Release, record *kube.Object, stored []*helm.Hook) (hooks []Hook, ok bool) {
	stored = slices.DeleteFunc(stored, isNil)
	slices.SortStableFunc(stored, func(a, b *helm.Hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	for i, s := range stored {
		var manifests []kube.Body
		for document := range documents(s.Manifest) {
			bodies, ok := objects(document)
			if !ok {
				return nil, false
			}
			manifests = append(manifests, bodies...)
		}
		for _, m := range manifests {
			hook := Hook{
				ID:              manifestID(id, m),
				Events:          s.Events,
				Replace:         len(s.DeletePolicies) == 0 || slices.Contains(s.DeletePolicies, helm.HookBeforeHookCreation),
				DeleteOnSuccess: slices.Contains(s.DeletePolicies, helm.HookSucceeded),
				DeleteOnFailure: slices.Contains(s.DeletePolicies, helm.HookFailed),
			}
			if hook.ID.Name == "" { // a retry has to find the same object, so the name cannot be random
				sum := sha256.Sum256(fmt.Append(nil, record.UID, i))
				hook.ID.Name = fmt.Sprintf("%.57s%x", m.Text("metadata", "generateName"), sum[:3])
			}
			if slices.Contains(s.Events, PreDelete) || slices.Contains(s.Events, PostDelete) {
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
func (r *Release) Manifest(h Hook, event Event, run string, until time.Time) kube.Body {
	mark, _ := json.Marshal(Mark{formatVersion, r.newest().UID, event, run, until.UTC()}) // plain data
	u := (&unstructured.Unstructured{Object: h.manifest}).DeepCopy()
	annotations := kube.Body(u.Object).Map("metadata", "annotations")
	if annotations == nil {
		annotations = kube.Body{helm.HookAnnotation: string(event)} // an item of a List
	}
	annotations[hookMarkAnnotation] = string(mark)
	_ = unstructured.SetNestedMap(u.Object, annotations, "metadata", "annotations") // without metadata the create fails
	// A Job that removed itself could not be told from one that never ran. Finished Jobs are removed anyway.
	if h.ID.Kind == kube.Job {
		unstructured.RemoveNestedField(u.Object, "spec", "ttlSecondsAfterFinished")
	}
	return u.Object
}

// MarkOf reads the mark of an object that was created for these very records. Otherwise it is empty.
func (r *Release) MarkOf(o *kube.Object) Mark {
	var mark Mark
	if json.Unmarshal([]byte(o.Annotations[hookMarkAnnotation]), &mark) != nil || mark.Version != formatVersion ||
		len(r.Records) == 0 || mark.Record != r.newest().UID {
		return Mark{}
	}
	return mark
}

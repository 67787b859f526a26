package helm

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

const (
	journalAnnotation     = object.OwnAnnotationPrefix + "journal"
	descendantsAnnotation = object.OwnAnnotationPrefix + "descendants"
	formatVersion         = 1
)

// These limits keep the annotation under the 256 KiB that Kubernetes allows for all of them.
const (
	maxDescendants = 4000
	maxStrays      = 1000
)

// Journal is what a retry cannot see in the cluster. It is kept in annotations on the newest record, so a
// later upgrade starts a clean one, and the record itself is never encoded again.
type Journal struct {
	Version int `json:"version"`
	// Phase is the latest step that has begun.
	Phase workflow.Phase `json:"phase"`
	// Passed lists the hooks that need not run again, as "event Kind.group/namespace/name".
	Passed []string `json:"passed,omitempty"`
	// Confirmed is the record's own UID, if a GitOps object that named these records is about to be deleted.
	Confirmed types.UID `json:"confirmed,omitempty"`
	// Descendants are objects that go with the release although no manifest holds them, such as a ReplicaSet.
	// Once their owners have gone, nothing else ties them, or what they own, to the release.
	Descendants Descendants `json:"-"`
	// Strays are the same for the objects in no release that are deleted because this release's controller goes.
	Strays []types.UID `json:"-"`
}

// Descendants maps a UID to whether the object goes even if it has no owner. That is so if the teardown itself deletes
// or orphans it. Any other that loses its owner reference was freed on purpose, by a hook or an operator.
type Descendants map[types.UID]bool

// Add never takes back that an object goes without an owner.
func (d Descendants) Add(uid types.UID, ownerless bool) { d[uid] = d[uid] || ownerless }

type descendants struct {
	Version   int         `json:"version"`
	UIDs      []types.UID `json:"uids,omitempty"`
	Ownerless []types.UID `json:"ownerless,omitempty"`
	Strays    []types.UID `json:"strays,omitempty"`
}

// readJournal trusts only a format that it knows. Without a journal the hooks run again, which skips nothing.
func readJournal(record *object.Object) Journal {
	var j Journal
	if json.Unmarshal([]byte(record.Annotations[journalAnnotation]), &j) != nil || j.Version != formatVersion {
		j = Journal{}
	}
	var d descendants
	if json.Unmarshal([]byte(record.Annotations[descendantsAnnotation]), &d) == nil && d.Version == formatVersion {
		j.Descendants, j.Strays = Descendants{}, d.Strays
		for i, uid := range slices.Concat(d.UIDs, d.Ownerless) {
			j.Descendants.Add(uid, i >= len(d.UIDs))
		}
	}
	return j
}

// Confirmed reports whether a teardown saw a GitOps object name these very records. A copy of them has another UID.
func (s Stored) Confirmed() bool {
	newest := s.Records[len(s.Records)-1]
	return readJournal(newest).Confirmed == newest.UID
}

// Patch is the merge patch that stores the journal on a record.
func (j Journal) Patch() object.Body {
	j.Version = formatVersion
	journal, _ := json.Marshal(j) // plain data
	annotations := map[string]any{journalAnnotation: string(journal)}
	if len(j.Descendants)+len(j.Strays) > 0 {
		d := descendants{Version: formatVersion, Strays: j.Strays}
		for _, uid := range slices.Sorted(maps.Keys(j.Descendants)) {
			if j.Descendants[uid] {
				d.Ownerless = append(d.Ownerless, uid)
			} else {
				d.UIDs = append(d.UIDs, uid)
			}
		}
		uids, _ := json.Marshal(d)
		annotations[descendantsAnnotation] = string(uids)
	}
	return object.Body{"metadata": map[string]any{"annotations": annotations}}
}

func hookKey(event Event, h Hook) string { return string(event) + " " + h.ID.Exact() }

// With gives the journal after a hook has succeeded.
func (j Journal) With(event Event, h Hook) Journal {
	j.Passed = append(slices.Clone(j.Passed), hookKey(event, h))
	return j
}

// WithDescendants adds to the release's next journal the descendants that fit.
func (r *Release) WithDescendants(j Journal, more Descendants) Journal {
	// A copy's list would be taken for the original's and ignored, so it would be written again for ever.
	if r.IsCopy() || len(more) == 0 {
		return j
	}
	all := Descendants{}
	maps.Copy(all, j.Descendants)
	for _, uid := range slices.Sorted(maps.Keys(more)) {
		if _, known := all[uid]; known || len(all) < maxDescendants {
			all.Add(uid, more[uid])
		}
	}
	j.Descendants = all
	return j
}

// WithStrays adds the strays that the journal lacks, as far as they fit.
func (j Journal) WithStrays(uids []types.UID) Journal {
	all := slices.Concat(j.Strays, sets.List(sets.New(uids...).Delete(j.Strays...)))
	j.Strays = all[:min(len(all), maxStrays)]
	return j
}

package release

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/workflow"
)

const (
	journalAnnotation = "helm-teardown/journal"
	formatVersion     = 1
)

// Journal is what a retry cannot see in the cluster. It is an annotation on the newest record, so a
// later upgrade starts a clean one, and the record itself is never encoded again.
type Journal struct {
	Version int `json:"version"`
	// Phase is the latest step that has begun.
	Phase workflow.Phase `json:"phase"`
	// Passed lists the hooks that need not run again, as "event Kind.group/namespace/name".
	Passed []string `json:"passed,omitempty"`
}

// readJournal trusts only a format that it knows. Without a journal the hooks run again, which skips nothing.
func readJournal(record *kube.Object) Journal {
	var j Journal
	if json.Unmarshal([]byte(record.Annotations[journalAnnotation]), &j) != nil || j.Version != formatVersion {
		return Journal{}
	}
	return j
}

func hookKey(event Event, h Hook) string { return string(event) + " " + h.ID.Exact() }

// HasPassed reports whether a hook has already succeeded.
func (j Journal) HasPassed(event Event, h Hook) bool {
	return slices.Contains(j.Passed, hookKey(event, h))
}

// With gives the journal after a hook has succeeded.
func (j Journal) With(event Event, h Hook) Journal {
	j.Passed = append(slices.Clone(j.Passed), hookKey(event, h))
	return j
}

// Save writes a journal, unless another writer got there first: that is kube.ErrChanged.
func (s *Store) Save(ctx context.Context, r *Release, j Journal) error {
	j.Version = formatVersion
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return s.client.Annotate(ctx, r.newest(), journalAnnotation, string(data))
}

func (r *Release) newest() *kube.Object { return r.Records[len(r.Records)-1] }

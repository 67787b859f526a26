package helm

import (
	"encoding/json"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const runningAnnotation = object.OwnAnnotationPrefix + "left-running"

// running is what only the records say about the controllers of a release.
type running struct {
	Version int      `json:"version"`
	Chart   string   `json:"chart,omitempty"`
	CRDs    []string `json:"crds,omitempty"`
}

// LeftRunning is the merge patch for a workload of a release that stays without its records.
// It keeps the chart's name and CRDs, by which a later teardown recognises the release's controllers.
func (r *Release) LeftRunning() object.Body {
	text, _ := json.Marshal(running{formatVersion, r.Chart, r.CRDs}) // plain data
	return object.Annotate(runningAnnotation, string(text))
}

// WasLeftRunning reports whether a workload has been patched with LeftRunning.
func WasLeftRunning(workload *object.Object) bool { return workload.HasAnnotation(runningAnnotation) }

// Recall reads back what LeftRunning wrote, if the release has no records.
func (r *Release) Recall(workload *object.Object) {
	var was running
	if len(r.Records) > 0 || json.Unmarshal([]byte(workload.Annotations[runningAnnotation]), &was) != nil {
		return
	}
	if was.Version == formatVersion {
		r.Chart, r.CRDs = was.Chart, was.CRDs
	}
}

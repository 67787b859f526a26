package helm

import (
	"strconv"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// clientTimeout is how long Helm waits for each thing by default. A pending record that is older was left by a
// client that died, unless one of its hooks is still running. Then hookTimeout applies.
const (
	clientTimeout = 5 * time.Minute
	hookTimeout   = 15 * time.Minute
)

// PendingSince is when Helm last wrote a record whose install, upgrade or rollback has not ended. Otherwise it is zero.
func (r *Release) PendingSince() time.Time {
	if len(r.Records) == 0 || !strings.HasPrefix(r.Newest().Labels["status"], "pending-") {
		return time.Time{}
	}
	if seconds, err := strconv.ParseInt(r.Newest().Labels["modifiedAt"], 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	return r.Newest().Created
}

// BusyUntil is until when a Helm client may still be at work on the release. It is zero unless the release is pending.
func (r *Release) BusyUntil(find func(ident.Object) *object.Object) time.Time {
	since := r.PendingSince()
	if since.IsZero() {
		return since
	}
	for _, hook := range r.Hooks {
		if o := find(hook.ID); o != nil && hook.Runs() && o.Pod.Outcome == "" && !o.HasAnnotation(MarkAnnotation) {
			return since.Add(hookTimeout)
		}
	}
	return since.Add(clientTimeout)
}

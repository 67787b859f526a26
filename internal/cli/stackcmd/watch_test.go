package stackcmd

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/aws/stack"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

func TestAWatchNamesWhatIsWaitedForAndRepeatsItOnceAMinute(t *testing.T) {
	var out strings.Builder
	w, began := newWatcher(&out), time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	waiting := stack.Release{Release: "shop/store", Phase: "resources", MoreWaiting: 2, Waiting: []workflow.Waiting{
		{For: "Ingress shop/web", Since: began.Add(-15 * time.Second), Finalizer: "ingress.k8s.aws/resources", Controller: "kube-system/lb", Ready: "0/2"},
	}}
	look := func(seconds int, r stack.Release) {
		w.observe(stack.Status{At: began.Add(time.Duration(seconds) * time.Second), Teardowns: []stack.TeardownStatus{
			{Execution: &stack.Execution{Status: "RUNNING", Releases: []stack.Release{r}}},
		}})
	}

	for seconds := 0; seconds < 100; seconds += 2 {
		look(seconds, waiting)
	}
	look(100, stack.Release{Release: "shop/store", Phase: "removed"})
	look(200, stack.Release{Release: "shop/store", Phase: "removed"})
	look(201, stack.Release{Release: ident.Cluster, Phase: "removed"})
	look(202, stack.Release{Release: "kube-system/lb", Phase: "waiting", WaitingFor: []ident.Release{ident.Cluster}})

	assert.Equal(t, `10:00:00 shop/store: waiting for Ingress shop/web, 15s so far (held by ingress.k8s.aws/resources; kube-system/lb has 0/2 ready)
10:00:00 shop/store: and for 2 more
10:01:00 shop/store: waiting for Ingress shop/web, 1m15s so far (held by ingress.k8s.aws/resources; kube-system/lb has 0/2 ready)
10:01:00 shop/store: and for 2 more
10:01:40 shop/store: removed
10:03:21 objects in no release: done
10:03:22 kube-system/lb: waiting for objects in no release
`, out.String())
}

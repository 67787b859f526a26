package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/plan"
	"github.com/helmteardown/helm-teardown/internal/plan/order"
	"github.com/helmteardown/helm-teardown/internal/policy"
	"github.com/helmteardown/helm-teardown/test/golden"
)

// crowded is a plan with twelve apps, each with an Ingress, a stray, a hook and a kept CRD.
func crowded() Plan {
	const balancer, nodes = "kube-system/lb", "kube-system/karpenter"
	p := Plan{Cluster: "shop", Where: "stack shop, us-east-1", Settings: settings.Settings{Scope: settings.ScopeAll}.WithDefaults()}
	p.Releases = []*plan.Release{{ID: balancer}, {ID: nodes}}
	p.Edges = []order.Edge{{From: balancer, To: nodes, Strength: order.LastOut, Reason: "its pods may run on its nodes"}}
	for i := range 12 {
		name := fmt.Sprintf("app%02d", i)
		id := ident.NewRelease("shop", name)
		object := func(kind string) ident.Object { return ident.ParseKind(kind).Object("shop", name) }
		p.Releases = append(p.Releases, &plan.Release{ID: id})
		p.Edges = append(p.Edges,
			order.Edge{From: id, To: balancer, Strength: order.Finalizer, Reason: "its " + object("Ingress").String() + " carries a finalizer"},
			order.Edge{From: id, To: nodes, Strength: order.LastOut, Reason: "its pods may run on its nodes"})
		p.Actions = append(p.Actions,
			plan.Action{Verb: plan.Delete, Object: object("Ingress"), Release: id, Code: policy.InManifest, Reason: "it is in the manifest"},
			plan.Action{Verb: plan.Await, Object: object("Pod"), Release: id, Code: policy.GoesWithOwner, Reason: "it is owned"},
			plan.Action{Verb: plan.Await, Object: object("Lease"), Release: id, Code: policy.AlreadyDeleting, Reason: "it is going"},
			plan.Action{Verb: plan.Delete, Object: object("Service"), Release: ident.Cluster, Code: policy.Stray, Reason: "it carries a finalizer"},
			plan.Action{Verb: plan.RunHook, Object: object("Job"), Release: id, Reason: "it is a pre-delete hook"})
		p.Removals = append(p.Removals, plan.Removal{Object: object("Service")})
		p.Notes = append(p.Notes, report.Note{Kind: report.Kept, Release: id, Object: "CustomResourceDefinition " + name + ".example.com", Text: "kept by its policy"})
		p.AWS.Controllers = append(p.AWS.Controllers, cloud.Resource{Kind: leftover.TargetGroup, ID: "tg-" + name, For: "shop/" + name})
	}
	p.Actions = append(p.Actions, plan.Action{
		Verb: plan.Delete, Object: ident.ParseKind("PersistentVolumeClaim").Object("shop", "uploads"), Code: policy.InManifest,
		Release: "shop/app00", Data: true, Volume: "aws://us-east-1a/vol-goes", Reason: "it is in the manifest; volume vol-goes goes with it",
	})
	p.AWS.Costs = []cloud.Resource{{Kind: leftover.Volume, ID: "vol-goes"}, {Kind: leftover.Volume, ID: "vol-stays", For: "shop/db", SizeBytes: new(int64(20 << 30))}}
	p.AWS.Sweep = []cloud.Resource{{Kind: leftover.SecurityGroup, ID: "sg-1"}}
	p.Obstacles = []report.Note{{Kind: report.Warning, Text: "Nothing in the cluster serves the finalizer example.com/hold"}}
	return p
}

func TestALargePlanIsFoldedWithWhatCannotBeUndoneFirst(t *testing.T) {
	golden.Assert(t, "testdata/crowded.txt", crowded().Text(false))
}

func TestAVerbosePlanHasEverything(t *testing.T) {
	p := crowded()
	text := p.Text(true)
	for _, a := range p.Actions {
		assert.Contains(t, text, a.Object.String()+": "+withWayToKeep(a).Reason)
	}
	for _, note := range p.Notes {
		assert.Contains(t, text, note.String())
	}
	assert.Equal(t, len(p.Edges), strings.Count(text, "   before "))
	assert.NotContains(t, text, "--verbose")
}

func TestThePictureLeavesOutImpliedEdges(t *testing.T) {
	p := crowded()

	assert.Equal(t, 13, strings.Count(Mermaid(false, p), "-->"), "of %d edges", len(p.Edges))
	assert.NotContains(t, Mermaid(false, p), "finalizer")
	assert.Contains(t, Mermaid(true, p), "finalizer")

	both := Mermaid(false, p, p)
	assert.Equal(t, 2, strings.Count(both, "subgraph"))
	assert.Equal(t, 1, strings.Count(both, "r0["), "two teardowns share no node")
}

func TestAChartsBucketIsCalledRealWithTheWayToKeepIt(t *testing.T) {
	bucket := plan.Action{Object: ident.ParseKind("Bucket.s3.services.k8s.aws").Object("shop", "uploads"), Release: "shop/api", Code: policy.InManifest, Data: true}

	assert.Equal(t, "it is in the chart of shop/api, and the real Bucket behind it is deleted too, unless its own deletion policy retains that. "+
		"To keep it, use --keep-kind Bucket.s3.services.k8s.aws or KeepKinds", withWayToKeep(bucket).Reason)
}

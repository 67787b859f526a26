package soak

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	rig "github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// scene is a cluster with something for each step to do, and a bystander.
type scene struct {
	*rig.Fixture
	aws aws.Config
	// outside is what must not change, by exact name.
	outside             rig.Inventory
	usual, spaced, late rig.Capture
}

var inScope = []ident.Release{"edge/lb", "ops/operator", "shop/store", "shop/jobs", "shop/late", "own/own"}

// before says what must be gone before the deletion of what begins. Names are prefixes.
var before = [][2]string{
	{"Ingress.networking.k8s.io/", "Deployment.apps/edge/lb"},
	{"Service/shop/store", "Deployment.apps/edge/lb"},
	{"Widget.example.com/", "Deployment.apps/ops/operator"},
	{"Widget.example.com/shop/store", "Deployment.apps/shop/store"},
	{"Pod/shop/store-", "Secret/shop/sh.helm.release.v1.store."},
	{"ConfigMap/shop/store", "Secret/shop/sh.helm.release.v1.store."},
	{"Job.batch/shop/", "Secret/shop/sh.helm.release.v1.jobs."},
	{"Secret/shop/sh.helm.release.v1.jobs.v1", "Secret/shop/sh.helm.release.v1.jobs.v2"},
	{"Secret/own/sh.helm.release.v1.own.", "Namespace/own"},
	{"HelmRelease.helm.toolkit.fluxcd.io/", "Deployment.apps/shop/store"},
}

func newScene(t *testing.T) *scene {
	s := &scene{Fixture: rig.Lease(t)}
	s.serveEKS()
	var known rig.Capture
	added := func() rig.Capture {
		all, err := s.Capture(t.Context())
		require.NoError(t, err)
		fresh := slices.DeleteFunc(slices.Clone(all), func(o *unstructured.Unstructured) bool {
			return slices.ContainsFunc(known, func(k *unstructured.Unstructured) bool {
				return k.GetKind() == o.GetKind() && k.GetNamespace() == o.GetNamespace() && k.GetName() == o.GetName()
			})
		})
		known = all
		return fresh
	}
	hook := func(event string) string { return "annotations: {helm.sh/hook: " + event + "}" }

	s.Install("shop/bystander", "app", "database=true")
	s.Apply(rig.Namespace("edge"), rig.Namespace("ops"), rig.ConfigMap("shop/by-hand", "finalizers: [example.com/hold]"),
		rig.CRD("HelmRelease.helm.toolkit.fluxcd.io", "Namespaced"), rig.CRD("Widget.example.com", "Namespaced"), rig.CRD("TargetGroupBinding.elbv2.k8s.aws", "Namespaced"))
	s.outside = s.Contents()
	added()

	s.Install("edge/lb", "load-balancer-controller")
	s.Install("ops/operator", "operator")
	s.Install("shop/store", "app", "ingress=true", "loadBalancer=true", "widget=true", "finalizeAfter=150ms", "stopAfter=100ms")
	s.InstallYAML("shop/jobs", rig.ConfigMap("first"))
	s.InstallYAML("shop/jobs", rig.Object("v1", "ServiceAccount", "cleaner", ""), rig.ClusterRole("cleaner", "[]"),
		rig.Job("before", rig.Pod{Image: "hook", Spec: "serviceAccountName: cleaner"}, hook("pre-delete")), rig.Job("after", rig.Pod{Image: "hook"}, hook("post-delete")))
	s.Apply(rig.Ingress("shop/stray", "annotations: {rig.test/finalize-after: 150ms}"), rig.Object("example.com/v1", "Widget", "ops/stray", "", "finalizers: [example.com/cleanup]"),
		rig.Object("helm.toolkit.fluxcd.io/v1", "HelmRelease", "shop/store", ""))
	s.usual = added()

	s.Apply(rig.Namespace("own", "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: own, meta.helm.sh/release-namespace: own}"))
	s.InstallYAML("own/own", rig.Namespace("own"), rig.ClusterRole("own", "[]"))
	s.spaced = added()

	s.InstallYAML("shop/late", rig.ConfigMap("late"))
	s.late = added()
	return s
}

// serveEKS answers DescribeCluster, so that the worker's own token code is under test too.
func (s *scene) serveEKS() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(s.T, json.NewEncoder(w).Encode(map[string]any{"cluster": map[string]any{
			"endpoint": s.URL, "certificateAuthority": map[string]string{"data": base64.StdEncoding.EncodeToString(s.CA)},
		}}))
	}))
	s.T.Cleanup(server.Close)
	s.aws = aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}
}

// judge checks a success against the cluster and its timeline since the run began. It asks the product nothing.
func (s *scene) judge(t *testing.T, since int64) {
	now := s.Contents()
	left := slices.DeleteFunc(now.Names(), func(name string) bool { return strings.HasPrefix(name, "ValidatingAdmissionPolicy") })
	assert.Equal(t, s.outside.Names(), left, "success was reported, so only the bystanders and the admission policy may remain")
	for name, was := range s.outside {
		assert.Equal(t, was.ResourceVersion, now[name].ResourceVersion, "%s is out of scope", name)
	}

	var events []rig.Event
	s.Eventually("the watches to catch up", func(context.Context) error {
		events = slices.DeleteFunc(s.Timeline.Events(), func(e rig.Event) bool { return e.Revision <= since })
		alive := map[string]bool{}
		for _, e := range events {
			alive[e.Object] = e.Change != rig.Gone
		}
		maps.DeleteFunc(alive, func(name string, is bool) bool { return !is || now[name].UID != "" })
		if len(alive) > 0 {
			return fmt.Errorf("no end seen of %v", alive)
		}
		return nil
	})
	matching := func(change rig.Change, prefix string) []rig.Event {
		return slices.DeleteFunc(slices.Clone(events), func(e rig.Event) bool { return e.Change != change || !strings.HasPrefix(e.Object, prefix) })
	}
	compared := 0
	for _, rule := range before {
		for _, first := range matching(rig.Gone, rule[0]) {
			for _, then := range matching(rig.Doomed, rule[1]) {
				compared++
				// A change that a watch missed while the server was down has no exact revision.
				assert.True(t, first.Revision < then.Revision || first.Inexact, "%s was deleted before %s was gone", then.Object, first.Object)
			}
		}
	}
	assert.GreaterOrEqual(t, compared, len(before))
	for _, job := range []string{"Job.batch/shop/before", "Job.batch/shop/after"} {
		assert.Len(t, matching(rig.Created, job), 1, "a hook that passes runs once")
	}
}

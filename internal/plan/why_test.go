package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/graphtest"
)

func TestWhyFollowsTheChainOfReasons(t *testing.T) {
	p := Make(graphtest.Build(t, `
		release shop/app:
			Namespace shop: {}
			Deployment shop/web: {pods: 1}
		release shop/other: {ConfigMap default/other: {}}
		PersistentVolumeClaim shop/disk: {}
		ConfigMap default/notes: {}
	`), parseRequest(t, "all Exclude=shop/other"))

	for name, want := range map[string]string{
		"namespaces/shop":         "Namespace shop stays. It is not empty: deleting it would also delete PersistentVolumeClaim shop/disk, which stays.\nPersistentVolumeClaim shop/disk stays. It is data",
		"deployment/shop/web":     "Deployment shop/web goes with release shop/app, since it is in the release's manifest.",
		"ConfigMap default/notes": "ConfigMap default/notes is left alone",
		"shop/app":                "Release shop/app goes.",
		"shop/other":              "Release shop/other stays. Each of its objects is part of release shop/other, which is excluded.",
	} {
		assert.Contains(t, strings.Join(p.ReasonsFor(name), "\n"), want)
	}
	assert.Empty(t, p.ReasonsFor("Secret/shop/none"))
}

func TestWhySaysWhatAnObjectWaitsFor(t *testing.T) {
	const needsOperator = "its Widget shop/main carries example.test/cleanup, and ops/operator ships its CRD."
	p := Make(graphtest.Build(t, `
		release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget], pods: 1}}
		release shop/app:
			Widget shop/main: {finalizers: [example.test/cleanup]}
			Job shop/goodbye: {hook: pre-delete, absent: true}
		Service shop/front: {spec: {type: LoadBalancer}}
		PVC shop/files: {}
		PV files: {claim: PVC shop/files, driver: disks.test, reclaim: Delete} # setting this to Retain comes before all else
	`), parseRequest(t, "all"))

	assert.Equal(t, []string{
		"Pod ops/operator-0 goes with release ops/operator, since it is owned by ReplicaSet ops/operator.",
		"ReplicaSet ops/operator goes with release ops/operator, since it is owned by Deployment ops/operator.",
		"Deployment ops/operator goes with release ops/operator, since it is in the release's manifest.",
		"Before Pod ops/operator-0 (release ops/operator) comes Deployment ops/operator (release ops/operator): that delete takes it along.",
		"Before Deployment ops/operator (release ops/operator) comes Widget shop/main (release shop/app): " + needsOperator,
		"Before Widget shop/main (release shop/app) comes the turn of the pre-delete hooks of release shop/app: that is the order within a release.",
		"Before the turn of the pre-delete hooks of release shop/app comes only what the plan does first, such as protecting what stays.",
	}, p.ReasonsFor("pod/ops/operator-0"))
	assert.Contains(t, p.ReasonsFor("service/shop/front"),
		"Before Service shop/front comes Widget shop/main (release shop/app): its Widget shop/main has an unknown finalizer, which may need anything.")
	assert.Equal(t, []string{"Release ops/operator goes.", "shop/app goes before ops/operator: " + needsOperator}, p.ReasonsFor("ops/operator"))
}

func TestWhySaysWhatAReleaseIsLeftRunningFor(t *testing.T) {
	p := Make(graphtest.Build(t, `
		release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget], pods: 1}}
		Widget shop/main: {finalizers: [example.test/cleanup]}
	`), parseRequest(t, "all"))

	assert.Regexp(t, `^Pod ops/operator-0 stays with its owner, ReplicaSet.*\n.*\nDeployment ops/operator stays. It is left running.*\nWidget shop/main stays.*DeleteKinds.$`,
		strings.Join(p.ReasonsFor("pod/ops/operator-0"), "\n"))
	assert.Regexp(t, `^Release ops/operator is left running, since Widget shop/main stays.*\nWidget shop/main stays. It is possibly data`,
		strings.Join(p.ReasonsFor("ops/operator"), "\n"))
}

func TestWhyEndsWithTheFinalizerThatHoldsThingsUp(t *testing.T) {
	p := Make(graphtest.Build(t, `
		release ops/operator: {crds: [Widget], Deployment ops/operator: {may: [Widget], pods: 1}}
		release shop/app: {Widget shop/main: {finalizers: [example.test/cleanup], terminating: true}}
	`), parseRequest(t, "all"))

	assert.Contains(t, strings.Join(p.ReasonsFor("deployment/ops/operator"), "\n"),
		"Widget shop/main has been deleting for 1m.\nIt is held by example.test/cleanup, served by ops/operator (0/1 ready).")
}

func TestWhySaysThatFluxMayUninstallAReleaseThatIsNotSelected(t *testing.T) {
	p := Make(graphtest.Build(t, `
		release flux/sync: {Kustomization flux/apps: {finalizers: [finalizers.fluxcd.io]}}
		HelmRelease shop/web: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}}
		release shop/web: {ConfigMap shop/web: {}}
	`), parseRequest(t, "flux/sync"))

	for _, name := range []string{"shop/web", "configmap/shop/web"} {
		assert.Contains(t, p.ReasonsFor(name), "However, Kustomization flux/apps goes, and its controller may remove it, as it would after `helm uninstall`.")
	}
}

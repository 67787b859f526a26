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

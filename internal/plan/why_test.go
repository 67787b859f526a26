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
		PersistentVolumeClaim shop/disk: {}
		ConfigMap default/notes: {}
	`), parseRequest(t, "all"))

	for name, want := range map[string]string{
		"namespaces/shop":         "Namespace shop stays. It is not empty: deleting it would also delete PersistentVolumeClaim shop/disk, which stays.\nPersistentVolumeClaim shop/disk stays. It is data",
		"deployment/shop/web":     "Deployment shop/web goes with release shop/app, since it is in the release's manifest.",
		"ConfigMap default/notes": "ConfigMap default/notes is left alone",
		"Secret/shop/none":        "No object is called Secret/shop/none.",
	} {
		assert.Contains(t, strings.Join(p.ReasonsFor(name), "\n"), want)
	}
}

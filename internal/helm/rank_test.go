package helm

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestTheUninstallOrderIsHelms(t *testing.T) {
	helms := slices.DeleteFunc(slices.Clone([]string(releaseutil.UninstallOrder)), func(kind string) bool { return strings.HasSuffix(kind, "List") })
	assert.Equal(t, helms, uninstallOrder)
}

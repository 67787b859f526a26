package npm_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/release/npm"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
	"github.com/helmteardown/helm-teardown/test/rig/nodeapp"
)

// summary is what infra/jsii/test/summary.mts says of a stack.
type summary struct {
	Own       object
	Unordered []string
	Mapped    bool
}

func TestTheOldestCDKGivesWhatTheCurrentOneDoes(t *testing.T) {
	b := need(t)
	synthesize := func(packages nodeapp.Packages) (stacks map[string]summary) {
		require.NoError(t, json.Unmarshal(nodeapp.New(t, b.tarball, packages).Run(t, "node", "versions.mts"), &stacks))
		return stacks
	}
	want, got := synthesize(nodeapp.CurrentCDK), synthesize(nodeapp.OldestCDK)

	require.Len(t, got, 4)
	for name, stack := range got {
		require.Equal(t, slices.Sorted(maps.Keys(want[name].Own)), slices.Sorted(maps.Keys(stack.Own)), name)
		for id, resource := range stack.Own {
			assert.JSONEq(t, encode(want[name].Own[id]), encode(resource), "%s %s", name, id)
		}
		assert.Empty(t, stack.Unordered, name)
		assert.Equal(t, name == "Plain", stack.Mapped, name)
	}
	assert.Contains(t, encode(got["Private"]), "AssumeKubectlRole")
	assert.Contains(t, encode(got["Workloads"]), `\"name\":\"queue\"`)
}

func TestTheDocumentedExamplesAndTheTestAppsCompile(t *testing.T) {
	project := nodeapp.New(t, need(t).tarball, nodeapp.OldestCDK)
	files := []string{"versions.mts"}
	for i, example := range slices.Concat(cdktest.Examples(t, "getting-started.md", "ts"), []string{packageExamples(t)}) {
		files = append(files, string(rune('a'+i))+".ts")
		require.NoError(t, os.WriteFile(filepath.Join(string(project), files[len(files)-1]), []byte(example), 0o644))
	}
	project.TypeCheck(t, files...)
}

// packageExamples joins the examples in the package's README, which take a stack and a cluster for granted.
func packageExamples(t *testing.T) string {
	const given = "declare const cluster: import('aws-cdk-lib/aws-eks').ICluster, stack: import('aws-cdk-lib').Stack;\n"
	return given + strings.Join(cdktest.Examples(t, "../infra/jsii/README.md", "ts"), "\n")
}

func TestOnlyAReleaseTagIsAVersion(t *testing.T) {
	for tag, want := range map[string]string{"v1.2.3": "1.2.3", "v2.0.0-rc.1": "2.0.0-rc.1", "v1.2.3-4-gf472bf4-dirty": "0.3.0", "dev": "0.3.0"} {
		assert.Equal(t, want, npm.Version(tag, "0.3.0"))
	}
}

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

func TestSynthesizesWithNothingToLookUp(t *testing.T) {
	cdktest.Need(t)
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir()), Context: &map[string]any{
		"architecture": "x86_64", "aws:cdk:bundling-stacks": []string{}, cdktest.FailOnFindings: true,
	}})
	stack := addStack(app)

	assembly := app.Synth(nil)

	manifest, err := os.ReadFile(filepath.Join(*assembly.Directory(), "manifest.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(manifest), `"missing":`, "a lookup would need credentials")
	artifact := assembly.GetStackArtifact(stack.ArtifactId())
	assert.Empty(t, *artifact.Messages())
	cdktest.Lint(t, *artifact.TemplateFullPath(), "--ignore-checks", "W3005")
}

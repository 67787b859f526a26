// Package cdktest serves tests that synthesize CDK apps in process, on the pinned Node.js, and lint the result.
package cdktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/rig/host"
)

// FailOnFindings is the context key that makes a synth fail on an error from CDK's own validator. By default it only warns.
const FailOnFindings = "@aws-cdk/core:validateAgainstDefaultRules"

// restarted marks the second run of a test binary.
const restarted = "HELM_TEARDOWN_CDKTEST"

// Main is a TestMain under which all tests share one CDK process. jsii finds Node.js and copies the
// environment while packages initialize, so the binary runs itself again with the right one.
func Main(m *testing.M) {
	if node, err := host.Tool("node"); err == nil && os.Getenv(restarted) == "" {
		if err := restart(node); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	defer jsii.Close()
	m.Run()
}

func restart(node string) error {
	temp, err := os.MkdirTemp("", "cdktest-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), restarted+"=1", "JSII_NODE="+node, "TMPDIR="+temp, "AWS_EC2_METADATA_DISABLED=true")
	child, err := host.Start(cmd)
	if err != nil {
		return err
	}
	return child.Wait()
}

// RunTypeScript runs a module that may import aws-cdk-lib, once CDK has been used, and returns what it printed.
func RunTypeScript(t testing.TB, source string) []byte {
	modules, _ := filepath.Glob(filepath.Join(os.TempDir(), "jsii-kernel-*", "node_modules"))
	require.Len(t, modules, 1, "where jsii unpacked CDK")
	script := filepath.Join(filepath.Dir(modules[0]), "script.mts")
	require.NoError(t, os.WriteFile(script, []byte(source), 0o600))
	cmd := exec.CommandContext(t.Context(), os.Getenv("JSII_NODE"), "--preserve-symlinks", script)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CDK_VALIDATION=false"), os.Stderr // it takes seconds, and would only warn
	out, err := cmd.Output()
	require.NoError(t, err)
	return out
}

// Need skips the test if CDK cannot run.
func Need(t testing.TB) { host.Need(t, "node") }

// Lint fails the test on any finding of cfn-lint. The arguments are templates, and then flags.
func Lint(t testing.TB, args ...string) {
	t.Helper()
	host.Need(t, "python")
	python, err := host.Tool("python")
	require.NoError(t, err)
	// conda-forge's cfn-lint command has a broken import.
	out, err := exec.CommandContext(t.Context(), python, append([]string{"-c", "from cfnlint.runner import main; main()"}, args...)...).CombinedOutput()
	assert.NoError(t, err, "%s", out)
}

// Doc is the text of a page under docs/.
func Doc(t testing.TB, page string) string {
	root, err := host.Root()
	require.NoError(t, err)
	content, err := os.ReadFile(filepath.Join(root, "docs", page))
	require.NoError(t, err)
	return string(content)
}

// Examples lists a page's code blocks in one language. There must be at least one.
func Examples(t testing.TB, page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(Doc(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks, "%s has no %s example", page, language)
	return blocks
}

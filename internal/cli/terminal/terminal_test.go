package terminal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinesBreakBetweenWordsButNeverInACommand(t *testing.T) {
	for line, want := range map[string]string{
		"  Ingress shop/web: it is held by a finalizer":                "  Ingress shop/web: it is held by a\n    finalizer",
		"Settings   Scope=all Strays=delete Data=keep":                 "Settings   Scope=all Strays=delete\n           Data=keep",
		"Next: run `aws ec2 delete-volume --volume-id vol-1` and wait": "Next: run\n  `aws ec2 delete-volume --volume-id vol-1`\n  and wait",
		"To remove it: aws ec2 delete-volume --volume-id vol-1":        "To remove it:\n  aws ec2 delete-volume --volume-id vol-1",
		`  helm-teardown override set --stack shop --cluster shop \`:   `  helm-teardown override set --stack shop --cluster shop \`,
		`    --strip-finalizer ingress.k8s.aws/resources --yes \`:      `    --strip-finalizer ingress.k8s.aws/resources --yes \`,
	} {
		assert.Equal(t, want, Wrap(line, 40))
	}
}

func TestAPipeGetsWholeLines(t *testing.T) {
	var out strings.Builder
	line := strings.Repeat("word ", 100)
	require.NoError(t, Print(&out, line))
	assert.Equal(t, line, out.String())
}

package internal

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/helmteardown/helm-teardown/"

const (
	kubernetes = `k8s\.io/client-go/`
	helm       = `helm\.sh/`
	awsSDK     = `github\.com/aws/aws-sdk-go-v2/`
	cdk        = `github\.com/aws/aws-cdk-go/`
)

// layers pairs packages with what they must not link, even by way of another package.
var layers = map[string][]string{
	`internal/(api/|workflow)`:   {`internal/(kube|helm|graph|policy|plan|engine|aws|handler|cli)`, kubernetes, helm, awsSDK},
	`internal/(kube|helm|graph)`: {`internal/(policy|plan|engine|aws|handler|cli)`, awsSDK},
	`internal/(policy|plan)`:     {`internal/(engine|aws|handler|cli)`, awsSDK},
	`internal/engine`:            {`internal/(aws|handler|cli)`, awsSDK},
	`internal/blueprint`:         {`internal/(kube|helm|handler|cli)`, kubernetes, helm, awsSDK + `service/`, cdk},
	`internal/aws/`:              {`internal/(handler|cli)`},
	`internal/handler/(provider|drain|preflight|cloud|sweep)`: {kubernetes, helm},
	`lambda|cmd/helm-teardown`:                                {`test/`, `internal/release/`, cdk},
	`cmd/helm-teardown`:                                       {`net/rpc`}, // which keeps the linker from removing unused methods
	`infra|cmd/dist`:                                          {`test/`, kubernetes, helm},
}

func TestEachFolderKeepsToItsLayer(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	listing := strings.ReplaceAll(string(out), module, "")

	for packages, forbidden := range layers {
		lines := regexp.MustCompile(`(?m)^(?:`+packages+`).*`).FindAllString(listing, -1)
		assert.NotEmpty(t, lines, "no package matches %s", packages)
		link := regexp.MustCompile(` (?:` + strings.Join(forbidden, "|") + `)\S*`)
		for _, line := range lines {
			assert.Empty(t, link.FindString(line), "linked by %s", strings.Fields(line)[0])
		}
	}
}

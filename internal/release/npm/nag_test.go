package npm_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	kernel "github.com/aws/jsii-runtime-go/runtime"

	"github.com/helmteardown/helm-teardown/test/rig/nodeapp"
)

var loadNag sync.Once

// nagPack is a rule pack of cdk-nag 3, which has no Go module that this one can use.
type nagPack struct{ _ byte }

func (p *nagPack) Check(a *app) (report *awscdk.PolicyValidationPluginReport) {
	kernel.Invoke(p, "validateScope", []any{a.App}, &report)
	return report
}

// nagFindings lists what the AWS Solutions pack finds inside the app's teardowns, and counts what it finds elsewhere.
func nagFindings(t *testing.T, a *app) (ours []string, others int) {
	source := filepath.Join(nodeapp.CurrentCDK.Modules(t), "cdk-nag")
	loadNag.Do(func() {
		dir := t.TempDir()
		name := nodeapp.Project(dir).Run(t, "npm", "pack", "--offline", "--ignore-scripts", source)
		kernel.Load("cdk-nag", "3.1.0", must(os.ReadFile(filepath.Join(dir, strings.TrimSpace(string(name))))))
	})
	pack := &nagPack{}
	kernel.Create("cdk-nag.AwsSolutionsChecks", nil, pack)
	for _, violation := range *pack.Check(a).Violations {
		for _, resource := range *violation.ViolatingResources {
			if strings.Contains(*resource.ConstructPath, "/Teardown/") {
				ours = append(ours, *violation.RuleName+" "+*resource.ConstructPath)
			} else {
				others++
			}
		}
	}
	return ours, others
}

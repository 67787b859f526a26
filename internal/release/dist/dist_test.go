package dist

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

func TestTemplate(t *testing.T) {
	cdktest.Need(t)
	dir := t.TempDir()
	require.NoError(t, WriteTemplate(dir, "v1"))
	content, err := os.ReadFile(filepath.Join(dir, TemplateFile))
	require.NoError(t, err)
	var tpl template
	require.NoError(t, json.Unmarshal(content, &tpl))

	sweep, err := os.ReadFile(filepath.Join(dir, SweepTemplateFile))
	require.NoError(t, err)

	t.Run("cfn-lint finds nothing", func(t *testing.T) {
		cdktest.Lint(t, filepath.Join(dir, TemplateFile))
		cdktest.Lint(t, filepath.Join(dir, SweepTemplateFile))
	})

	t.Run("has a sweep that may delete nothing unless it is told to", func(t *testing.T) {
		var tpl template
		require.NoError(t, json.Unmarshal(sweep, &tpl))
		assert.Len(t, tpl.Resources, 4)
		assert.Equal(t, "report", *tpl.Parameters["Sweep"].Default)
		policy := tpl.Resources[tpl.find("HelmTeardownSweepRole")].Properties["Policies"].([]any)[0].(object)
		for _, statement := range policy["PolicyDocument"].(object)["Statement"].([]any) {
			if choice, optional := statement.(object)["Fn::If"].([]any); !optional || choice[0] == "HasLogKey" {
				assert.NotRegexp(t, "Delete|Revoke|Remove", fmt.Sprint(statement))
			}
		}
	})

	t.Run("AWS's validator objects only to branches that are not taken", func(t *testing.T) {
		const guardedOutput = "W1001 WorkerRoleArn"
		assert.Equal(t, []string{guardedOutput}, validate(t, filepath.Join(dir, TemplateFile), map[string]string{
			"SubnetIds": "subnet-0123456789abcdef0", "SecurityGroupIds": "sg-0123456789abcdef0",
			"WorkerRoleArn": "arn:aws:iam::123456789012:role/admin", "PermissionsBoundaryArn": "arn:aws:iam::123456789012:policy/boundary",
			"LogEncryptionKeyArn": "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab",
		}))
		assert.Equal(t, []string{"E1150 empty", "F3031 empty", guardedOutput, "W1030 empty"}, validate(t, filepath.Join(dir, TemplateFile), nil))
	})

	t.Run("can bound every role, and do without the worker's", func(t *testing.T) {
		var conditional []string
		for id, r := range tpl.Resources {
			if r.Type == "AWS::IAM::Role" {
				assert.Equal(t, onlyIf("HasBoundary", ref("PermissionsBoundaryArn")), r.Properties["PermissionsBoundary"], id)
			}
			if r.Condition == newWorkerRole {
				conditional = append(conditional, r.Type)
			}
		}
		assert.ElementsMatch(t, []string{"AWS::IAM::Role", "AWS::EKS::AccessEntry"}, conditional)
		assert.Contains(t, fmt.Sprint(tpl.Resources[tpl.find("HelmTeardownWorkerFunction")].Properties["Role"]), "Ref:WorkerRoleArn")
	})

	t.Run("is the same every time", func(t *testing.T) {
		other := t.TempDir()
		require.NoError(t, WriteTemplate(other, "v1"))
		for _, name := range []string{TemplateFile, SweepTemplateFile, FrameworkFile} {
			first, _ := os.ReadFile(filepath.Join(dir, name))
			second, _ := os.ReadFile(filepath.Join(other, name))
			assert.True(t, string(first) == string(second), name)
		}
	})

	t.Run("needs only the release's files", func(t *testing.T) {
		for _, function := range bundle.Functions() {
			assert.Equal(t, 1, strings.Count(string(content)+string(sweep), `"${CodePrefix}`+function+`-${Architecture}.zip"`), function)
		}
		for _, remnant := range []string{"cdk-hnb659fds", "BootstrapVersion", "-00000000"} {
			assert.False(t, strings.Contains(string(content)+string(sweep), remnant), remnant)
		}
		framework, err := zip.OpenReader(filepath.Join(dir, FrameworkFile))
		require.NoError(t, err)
		defer framework.Close()
		_, err = fs.Stat(framework, "framework.js")
		assert.NoError(t, err)
	})

	t.Run("grants an optional permission only on its condition", func(t *testing.T) {
		var always []string
		for _, r := range tpl.Resources {
			if r.Type != "AWS::IAM::Policy" {
				continue
			}
			for _, statement := range r.Properties["PolicyDocument"].(object)["Statement"].([]any) {
				if statement.(object)["Fn::If"] == nil {
					always = append(always, fmt.Sprint(statement))
				}
			}
		}
		for _, optional := range []string{"InstallStateMachineArn", "RegistryRegion", "globalaccelerator", "kms:", "ec2:Create", "ec2:Revoke", "ec2:Terminate", "elasticloadbalancing:Delete"} {
			assert.False(t, strings.Contains(fmt.Sprint(always), optional), optional)
			assert.True(t, strings.Contains(string(content), optional), optional)
		}
	})

	t.Run("has defaults that the provider accepts", func(t *testing.T) {
		properties := object{"ClusterName": "prod", "Region": "us-east-1"}
		for name, p := range tpl.Parameters {
			if p.Default != nil {
				properties[name] = *p.Default
			}
		}
		properties["ProjectName"] = "shop"
		encoded, _ := json.Marshal(properties)
		request, err := provider.Decode(provider.Event{ResourceProperties: encoded})
		require.NoError(t, err)
		assert.EqualValues(t, "declared", request.Input.Scope)
	})
}

// validate runs the validator that CDK brings, with these values in place of the parameters' defaults.
// It lists each kind of finding once: the rule, and then "empty" if an empty value caused it, or else its place.
func validate(t *testing.T, file string, values map[string]string) (findings []string) {
	input, err := json.Marshal(object{"file": file, "values": values})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(cdktest.RunTypeScript(t, `
		import { readFileSync } from 'node:fs';
		import validator from './node_modules/aws-cdk-lib/node_modules/@aws/cloudformation-validate/index.js';
		const { file, values } = `+string(input)+`, template = JSON.parse(readFileSync(file, 'utf8'));
		for (const name in values) template.Parameters[name].Default = values[name];
		const content = new validator.TemplateContent(JSON.stringify(template), file);
		const { diagnostics } = new validator.CompositeEngine({}).validateTemplate(content, { severityLevel: 'WARN' });
		const findings = diagnostics.map((d) => d.ruleId + ' ' + (d.message.includes("''") ? 'empty' : d.entity?.logicalId));
		console.log(JSON.stringify([...new Set(findings)].sort()));`), &findings))
	return findings
}

// assertNests checks a parent template's use of ours against the parameters.
func assertNests(t *testing.T, parent []byte) {
	var read struct {
		Resources map[string]struct {
			DependsOn  []string `yaml:"DependsOn"`
			Properties struct {
				TemplateURL string            `yaml:"TemplateURL"`
				Parameters  map[string]string `yaml:"Parameters"`
			} `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	require.NoError(t, yaml.Unmarshal(parent, &read))
	nested, known := read.Resources["HelmTeardown"], parameters("v1")
	assert.Contains(t, nested.DependsOn, "Nodes")
	assert.True(t, strings.HasSuffix(nested.Properties.TemplateURL, nested.Properties.Parameters["CodePrefix"]+TemplateFile))
	for name, value := range nested.Properties.Parameters {
		require.Contains(t, known, name)
		if allowed := known[name].AllowedValues; allowed != nil {
			assert.Contains(t, allowed, value)
		}
	}
	for name, p := range known {
		assert.True(t, p.Default != nil || nested.Properties.Parameters[name] != "", "%s is required", name)
	}
}

func TestTheDocsMatchTheParameters(t *testing.T) {
	assertNests(t, []byte(cdktest.Examples(t, "cloudformation.md", "yaml")[0]))
	doc := cdktest.Doc(t, "cloudformation.md")
	for _, known := range []map[string]parameter{parameters("v1"), sweepParameters("v1")} {
		for name := range known {
			assert.True(t, strings.Contains(doc, "`"+name+"`"), name)
		}
	}
}

func TestChecksums(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty.zip"), nil, 0o644))
	require.NoError(t, writeChecksums(dir, []string{"empty.zip"}))
	sums, err := os.ReadFile(filepath.Join(dir, ChecksumsFile))
	require.NoError(t, err)
	assert.Equal(t, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  empty.zip\n", string(sums))
}

func TestABadVersionWritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dist")
	assert.ErrorContains(t, Build(t.Context(), Options{Dir: dir, Version: "v1 final", Progress: io.Discard}), "not a version")
	assert.NoDirExists(t, dir)
}

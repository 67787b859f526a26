package dist

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
	"github.com/helmteardown/helm-teardown/internal/handler/provider"
	"github.com/helmteardown/helm-teardown/test/golden"
	"github.com/helmteardown/helm-teardown/test/rig/cdktest"
)

func TestMain(m *testing.M) { cdktest.Main(m) }

type object = map[string]any

type resource struct {
	Type, Condition string
	Properties      object
}

type parameter struct {
	Default       *string
	AllowedValues []string
}

type template struct {
	Parameters map[string]parameter
	Resources  map[string]resource
}

func parse(t *testing.T, content []byte) (tpl template) {
	require.NoError(t, json.Unmarshal(content, &tpl))
	return tpl
}

// statements takes a policy, or a role with one inside.
func (r resource) statements() []any {
	policy := r.Properties
	if inline, ok := policy["Policies"].([]any); ok {
		policy = inline[0].(object)
	}
	document, _ := policy["PolicyDocument"].(object)
	statements, _ := document["Statement"].([]any)
	return statements
}

func TestTemplate(t *testing.T) {
	cdktest.Need(t)
	dir := t.TempDir()
	require.NoError(t, WriteTemplates(dir, "v1"))
	content, err := os.ReadFile(filepath.Join(dir, TemplateFile))
	require.NoError(t, err)
	tpl := parse(t, content)
	sweep, err := os.ReadFile(filepath.Join(dir, SweepTemplateFile))
	require.NoError(t, err)

	t.Run("cfn-lint finds nothing", func(t *testing.T) {
		cdktest.Lint(t, filepath.Join(dir, TemplateFile))
		cdktest.Lint(t, filepath.Join(dir, SweepTemplateFile))
	})

	t.Run("has a sweep that may delete nothing unless it is told to", func(t *testing.T) {
		tpl := parse(t, sweep)
		assert.Len(t, tpl.Resources, 5)
		assert.Equal(t, "report", *tpl.Parameters["Sweep"].Default)
		var statements []any
		for _, r := range tpl.Resources {
			statements = append(statements, r.statements()...)
		}
		require.NotEmpty(t, statements)
		for _, statement := range statements {
			if choice, optional := statement.(object)["Fn::If"].([]any); !optional || choice[0] == "HasLogEncryptionKeyArn" {
				assert.NotRegexp(t, "Delete|Revoke|Remove", fmt.Sprint(statement))
			}
		}
	})

	t.Run("AWS's validator objects only to branches that are not taken", func(t *testing.T) {
		const guardedOutput = "W1001 WorkerRoleArn"
		const gaveUp = "W9052 undefined" // the cloud function's policy has more optional statements than it tries in every combination
		assert.Equal(t, []string{guardedOutput, gaveUp}, validate(t, filepath.Join(dir, TemplateFile), map[string]string{
			"SubnetIds": "subnet-0123456789abcdef0", "SecurityGroupIds": "sg-0123456789abcdef0",
			"WorkerRoleArn": "arn:aws:iam::123456789012:role/admin", "PermissionsBoundaryArn": "arn:aws:iam::123456789012:policy/boundary",
			"LogEncryptionKeyArn": "arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab",
		}))
		assert.Equal(t, []string{"E1150 empty", "F3031 empty", guardedOutput, "W1030 empty", gaveUp}, validate(t, filepath.Join(dir, TemplateFile), nil))
	})

	t.Run("can bound every role, and do without the worker's", func(t *testing.T) {
		var conditional []string
		for id, r := range tpl.Resources {
			if r.Type == "AWS::IAM::Role" {
				assert.Contains(t, fmt.Sprint(r.Properties["PermissionsBoundary"]), "Ref:PermissionsBoundaryArn", id)
			}
			if r.Condition == "NoWorkerRoleArn" {
				conditional = append(conditional, r.Type)
			}
		}
		assert.ElementsMatch(t, []string{"AWS::IAM::Role", "AWS::EKS::AccessEntry"}, conditional)
		assert.Contains(t, fmt.Sprint(tpl.Resources["HelmTeardownWorkerFunction8812BD8C"].Properties["Role"]), "Ref:WorkerRoleArn")
	})

	t.Run("keeps its logical ids and its parameter's name, so that a deployed stack updates in place", func(t *testing.T) {
		var lines []string
		for _, resources := range []map[string]resource{tpl.Resources, parse(t, sweep).Resources} {
			for _, id := range slices.Sorted(maps.Keys(resources)) {
				lines = append(lines, id+" "+resources[id].Type+"\n")
			}
		}
		golden.Assert(t, "testdata/logical-ids.txt", strings.Join(lines, ""))
		assert.Contains(t, string(content), "/teardowns/c8d310fb585142e9")
	})

	t.Run("is the same every time", func(t *testing.T) {
		other := t.TempDir()
		require.NoError(t, WriteTemplates(other, "v1"))
		for _, name := range []string{TemplateFile, SweepTemplateFile, blueprint.FrameworkZip} {
			first, _ := os.ReadFile(filepath.Join(dir, name))
			second, _ := os.ReadFile(filepath.Join(other, name))
			assert.True(t, string(first) == string(second), name)
		}
	})

	t.Run("needs only the release's files", func(t *testing.T) {
		for id, r := range tpl.Resources {
			if r.Type == "AWS::Lambda::Function" {
				assert.Regexp(t, `Ref:CodePrefix\] (framework|functions- map\[Ref:Architecture\] )\.zip`, fmt.Sprint(r.Properties["Code"]), id)
			}
		}
		framework, err := zip.OpenReader(filepath.Join(dir, blueprint.FrameworkZip))
		require.NoError(t, err)
		defer framework.Close()
		for _, name := range []string{"framework.js", "LICENSE", "NOTICE"} {
			_, err = fs.Stat(framework, name)
			assert.NoError(t, err)
		}
	})

	t.Run("grants an optional permission only on its condition", func(t *testing.T) {
		var always []string
		for _, r := range tpl.Resources {
			for _, statement := range r.statements() {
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
		assert.EqualValues(t, "declared", request.Input.WithDefaults().Scope)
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
	nested, known := read.Resources["HelmTeardown"], parse(t, blueprint.Template("v1")).Parameters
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

package dist

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/properties"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

type object = map[string]any

type resource struct {
	Type                string
	Condition           string   `json:",omitempty"`
	Properties          object   `json:",omitempty"`
	DependsOn           []string `json:",omitempty"`
	UpdateReplacePolicy string   `json:",omitempty"`
	DeletionPolicy      string   `json:",omitempty"`
	Metadata            object   `json:",omitempty"`
}

type template struct {
	AWSTemplateFormatVersion string
	Description              string
	Parameters               map[string]parameter
	Rules                    object `json:",omitempty"`
	Conditions               object
	Resources                map[string]resource
	Outputs                  object `json:",omitempty"`
}

// WriteTemplate writes TemplateFile, the FrameworkFile that it refers to, and SweepTemplateFile. It compiles nothing.
func WriteTemplate(dir, version string) error {
	assembly, err := os.MkdirTemp("", "helm-teardown-template-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(assembly)
	if err := synthesize(assembly); err != nil {
		return err
	}
	t, err := readTemplate(assembly, stackName)
	if err != nil {
		return err
	}
	t.parameterize(version)
	framework, err := t.relocateCode(assembly)
	if err != nil {
		return err
	}
	if err := zipFramework(framework, dir); err != nil {
		return err
	}
	if err := t.dropImpliedDependencies(); err != nil {
		return err
	}
	if err := t.acceptWorkerRole(); err != nil {
		return err
	}
	if err := t.write(filepath.Join(dir, TemplateFile)); err != nil {
		return err
	}
	return writeSweepTemplate(assembly, dir, version)
}

func readTemplate(assembly, stack string) (t template, _ error) {
	content, err := os.ReadFile(filepath.Join(assembly, stack+".template.json"))
	if err != nil {
		return t, err
	}
	err = json.Unmarshal(content, &t)
	return t, err
}

func (t *template) write(file string) error {
	content, err := json.MarshalIndent(t, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(file, append(content, '\n'), 0o644)
}

// parameterize leaves to the deploy what the construct decides at synth.
func (t *template) parameterize(version string) {
	t.AWSTemplateFormatVersion = "2010-09-09"
	t.Description = "helm-teardown " + version + ": removes an EKS cluster's Helm releases, in order, when this stack is deleted."
	t.Parameters = parameters(version)
	maps.Copy(t.Conditions, conditions())
	t.Rules = object{"Network": object{
		"RuleCondition": object{"Fn::Or": []any{given("SubnetIds"), given("SecurityGroupIds")}},
		"Assertions":    []any{object{"Assert": conditions()["InVpc"], "AssertDescription": "Give both SubnetIds and SecurityGroupIds, or neither."}},
	}}
	for _, r := range t.Resources {
		p := r.Properties
		switch r.Type {
		case "Custom::HelmTeardown", "Custom::HelmTeardownPreflight":
			for _, name := range append(settings.Names(), "Releases") {
				p[name] = ref(name)
			}
			if p["WorkerSubnetIds"] != nil {
				p["WorkerSubnetIds"] = ref("SubnetIds")
			}
		case "AWS::Lambda::Function":
			if p["Architectures"] != nil {
				p["Architectures"] = []any{ref("Architecture")}
			}
			if p["VpcConfig"] != nil {
				p["VpcConfig"] = onlyIf("InVpc", object{"SubnetIds": split("SubnetIds"), "SecurityGroupIds": split("SecurityGroupIds")})
			}
			if p["Handler"] == "cloud" {
				variables := p["Environment"].(object)["Variables"].(object)
				variables[properties.EnvSweepMode] = choose("HasSweep", settings.SweepDelete, settings.SweepOff)
				variables[properties.EnvSweepVPC] = ref("SweepVpcId")
			}
			if environment, _ := p["Environment"].(object); environment != nil && environment["Variables"].(object)["GOMEMLIMIT"] != nil {
				p["MemorySize"] = ref("WorkerMemorySize")
				environment["Variables"].(object)["GOMEMLIMIT"] = sub("${WorkerMemorySize}000000")
			}
		case "AWS::IAM::Role":
			p["PermissionsBoundary"] = onlyIf("HasBoundary", ref("PermissionsBoundaryArn"))
		case "AWS::Logs::LogGroup":
			p["KmsKeyId"] = onlyIf("HasLogKey", ref("LogEncryptionKeyArn"))
		case "AWS::IAM::Policy":
			statements := p["PolicyDocument"].(object)["Statement"].([]any)
			for i, statement := range statements {
				statements[i] = parameterizeStatement(statement.(object))
			}
		}
	}
}

func parameterizeStatement(statement object) object {
	sid, _ := statement["Sid"].(string)
	if sid == "DescribeStackAndRoot" { // the template is usually nested, and cannot know the id of its root
		statement["Resource"] = sub("arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*")
	}
	for prefix, condition := range conditionalStatements {
		if strings.HasPrefix(sid, prefix) {
			return onlyIf(condition, statement)
		}
	}
	return statement
}

// relocateCode points each function at the user's bucket. It returns the folder of the Provider framework's code, if a function has it.
func (t *template) relocateCode(assembly string) (framework string, _ error) {
	for _, r := range t.Resources {
		if r.Type != "AWS::Lambda::Function" {
			continue
		}
		asset := filepath.Join(assembly, "asset."+r.Properties["Code"].(object)["S3Key"].(string))
		function, err := os.ReadFile(asset)
		file := bundle.ZipName(string(function), "${Architecture}")
		switch {
		case errors.Is(err, fs.ErrNotExist): // it is a folder, which the CDK CLI would zip
			framework, file = strings.TrimSuffix(asset, ".zip"), FrameworkFile
		case err != nil:
			return "", err
		}
		r.Properties["Code"] = object{"S3Bucket": ref("CodeBucket"), "S3Key": sub("${CodePrefix}" + file)}
	}
	return framework, nil
}

func zipFramework(framework, dir string) error {
	names, err := fs.Glob(os.DirFS(framework), "*")
	if err != nil || len(names) == 0 {
		return errors.Join(errors.New("the Provider framework's code is not in the cloud assembly"), err)
	}
	return bundle.Zip(filepath.Join(dir, FrameworkFile), os.DirFS(framework), names...)
}

// dropImpliedDependencies removes each DependsOn that a reference already makes, which CDK writes and cfn-lint flags.
func (t *template) dropImpliedDependencies() error {
	for id, r := range t.Resources {
		properties, err := json.Marshal(r.Properties)
		if err != nil {
			return err
		}
		r.DependsOn = slices.DeleteFunc(r.DependsOn, func(other string) bool {
			return bytes.Contains(properties, []byte(`"Ref":"`+other+`"`)) || bytes.Contains(properties, []byte(`"Fn::GetAtt":["`+other+`"`))
		})
		t.Resources[id] = r
	}
	return nil
}

func onlyIf(condition string, value any) object {
	return choose(condition, value, ref("AWS::NoValue"))
}

func split(name string) object { return object{"Fn::Split": []any{",", ref(name)}} }

func sub(text string) object { return object{"Fn::Sub": text} }

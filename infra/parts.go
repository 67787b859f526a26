package infra

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"
	kernel "github.com/aws/jsii-runtime-go/runtime"

	"github.com/helmteardown/helm-teardown/internal/blueprint"
)

// part is one of the blueprint's, with the resource that was made from it.
type part struct {
	blueprint.Part
	resource awscdk.CfnResource
	// values are its properties, with tokens.
	values map[string]any
}

type constructor func(scope constructs.Construct, id string, properties map[string]any) (awscdk.CfnResource, error)

// classes makes each resource with the class of its type, by which Tags, cdk-nag and other aspects know it.
var classes = map[string]constructor{
	"AWS::EC2::SecurityGroup":          class(awsec2.NewCfnSecurityGroup),
	"AWS::EC2::SecurityGroupIngress":   class(awsec2.NewCfnSecurityGroupIngress),
	"AWS::EKS::AccessEntry":            class(awseks.NewCfnAccessEntry),
	"AWS::IAM::ManagedPolicy":          class(awsiam.NewCfnManagedPolicy),
	"AWS::IAM::Policy":                 class(awsiam.NewCfnPolicy),
	"AWS::IAM::Role":                   class(awsiam.NewCfnRole),
	"AWS::Lambda::Function":            class(awslambda.NewCfnFunction),
	"AWS::Logs::LogGroup":              class(awslogs.NewCfnLogGroup),
	"AWS::SSM::Parameter":              class(awsssm.NewCfnParameter),
	"AWS::StepFunctions::StateMachine": class(awsstepfunctions.NewCfnStateMachine),
}

func class[Props any, Resource awscdk.CfnResource](create func(constructs.Construct, *string, *Props) Resource) constructor {
	return func(scope constructs.Construct, id string, properties map[string]any) (awscdk.CfnResource, error) {
		var props Props
		encoded, _ := json.Marshal(properties) // plain data
		if err := json.Unmarshal(encoded, &props); err != nil {
			return nil, fmt.Errorf("the properties of %s: %w", path(scope), err)
		}
		return create(scope, &id, &props), nil
	}
}

// put creates a part, or changes those of its properties that differ from the last drawing. So an aspect's changes to the others stay.
func (t *HelmTeardown) put(drawn blueprint.Part) error {
	p, exists := t.parts[drawn.Path]
	if !exists {
		p = &part{values: map[string]any{}}
	}
	before := p.Part
	p.Part = drawn
	for key, value := range drawn.Properties {
		if exists && reflect.DeepEqual(before.Properties[key], value) {
			continue
		}
		if p.values[key] = t.render(value); exists && classes[drawn.Type] != nil {
			kernel.Set(p.resource, key, p.values[key])
		}
	}
	if !exists {
		if err := t.create(p); err != nil {
			return err
		}
	}
	if !reflect.DeepEqual(before.Accepted, drawn.Accepted) {
		accept(p.resource, drawn.Accepted)
	}
	return nil
}

func (t *HelmTeardown) create(p *part) (err error) {
	ids := strings.Split(p.Path, "/")
	id := ids[len(ids)-1]
	switch {
	case p.Path == blueprint.WorkerRolePath:
		t.workerRole = awsiam.NewRole(t.scopeAt(ids[:1]), &ids[1], &awsiam.RoleProps{AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil)})
		p.resource = resourcesUnder(t.workerRole)[0]
	case classes[p.Type] != nil:
		if p.resource, err = classes[p.Type](t.scopeAt(ids[:len(ids)-1]), id, p.values); err != nil {
			return err
		}
	default:
		// The properties of a custom resource cannot be set afterwards.
		properties := map[string]any{}
		for key := range p.Properties {
			properties[key] = lazy(func() any { return p.values[key] })
		}
		p.resource = awscdk.NewCfnResource(t.scopeAt(ids[:len(ids)-1]), &id, &awscdk.CfnResourceProps{Type: &p.Type, Properties: &properties})
	}
	if policy := awscdk.CfnDeletionPolicy(strings.ToUpper(p.Removal)); policy != "" {
		p.resource.CfnOptions().SetDeletionPolicy(policy)
		p.resource.CfnOptions().SetUpdateReplacePolicy(policy)
	}
	for _, other := range p.DependsOn {
		addDependency(p.resource, t.parts[other].resource)
	}
	t.parts[p.Path] = p
	return nil
}

// scopeAt makes the constructs that are missing on the way.
func (t *HelmTeardown) scopeAt(ids []string) constructs.Construct {
	scope := constructs.Construct(t)
	for _, id := range ids {
		if child := scope.Node().TryFindChild(&id); child != nil {
			scope = as[constructs.Construct](child)
		} else {
			scope = constructs.NewConstruct(scope, &id)
		}
	}
	return scope
}

// render turns each function in a value into a token.
func (t *HelmTeardown) render(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = t.render(item)
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for key, member := range value {
			members[key] = t.render(member)
			if key == "Ref" || strings.HasPrefix(key, "Fn::") {
				return t.token(key, members)
			}
		}
		return members
	}
	return value
}

func (t *HelmTeardown) token(function string, call map[string]any) string {
	arguments, _ := call[function].([]any)
	switch function {
	case "Fn::Join":
		if pieces, isList := arguments[1].([]any); isList && arguments[0] == "" {
			return fmt.Sprint(pieces...)
		}
	case "Fn::Part":
		resource, attribute := t.parts[arguments[0].(string)].resource, arguments[1].(string)
		if attribute == "Ref" {
			return *resource.Ref()
		}
		return *awscdk.Token_AsString(resource.GetAtt(&attribute, awscdk.ResolutionTypeHint_STRING), nil)
	}
	return *awscdk.Token_AsString(call, nil)
}

// accept writes the metadata that cdk-nag 2 reads and the acknowledgements that cdk-nag 3 reads, so that an app need load neither.
// Version 3 has no patterns, so there a finding covers its whole rule on this one resource.
func accept(resource awscdk.CfnResource, findings []blueprint.Finding) {
	var rules []any
	encoded, _ := json.Marshal(findings) // plain data, which jsii takes only as maps
	_ = json.Unmarshal(encoded, &rules)
	resource.AddMetadata(new("cdk_nag"), map[string]any{"rules_to_suppress": rules})
	for _, finding := range findings {
		awscdk.Validations_Of(resource).Acknowledge(&awscdk.Acknowledgment{Id: &finding.ID, Reason: &finding.Reason})
	}
}

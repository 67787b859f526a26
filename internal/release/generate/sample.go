package generate

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
	"github.com/helmteardown/helm-teardown/internal/release/bundle"
)

// Values that cannot be tokens, or would then change the resources. Each occurs nowhere else in a template.
const (
	accountMarker = "999888777666"
	regionMarker  = "zz-marker-1"
	clusterMarker = "marker-cluster"
	memoryMarker  = 7654
)

// keyID is the construct id of the sample's KMS key.
const keyID = "Key"

// sample is an app with one teardown, in which all that comes from the user is a marker or a token with a known name.
type sample struct {
	app     awscdk.App
	stack   awscdk.Stack
	cluster awseks.CfnCluster
	props   infra.HelmTeardownProps
	// inputs names each token, by its JSON in a template.
	inputs map[string]string

	keepsAccessEntry bool
	// subnet is the cluster's, if the sample creates it.
	subnet awsec2.CfnSubnet
}

func newSample(dir string, nested bool) (*sample, error) {
	for _, function := range bundle.Functions() {
		if err := os.WriteFile(filepath.Join(dir, bundle.ZipName(function, bundle.ARM64)), nil, 0o644); err != nil {
			return nil, err
		}
	}
	s := &sample{inputs: map[string]string{}}
	s.app = awscdk.NewApp(&awscdk.AppProps{Outdir: &dir, AnalyticsReporting: new(false), BuiltinCloudFormationValidation: new(false)})
	s.stack = awscdk.NewStack(s.app, new("Sample"), &awscdk.StackProps{Env: &awscdk.Environment{Account: new(accountMarker), Region: new(regionMarker)}})
	if nested {
		s.stack = awscdk.NewNestedStack(s.stack, new("Nested"), nil)
	}
	s.cluster = awseks.NewCfnCluster(s.stack, new("Cluster"), &awseks.CfnClusterProps{
		RoleArn:            new("role"),
		ResourcesVpcConfig: &awseks.CfnCluster_ResourcesVpcConfigProperty{SubnetIds: jsii.Strings("subnet")},
		AccessConfig:       &awseks.CfnCluster_AccessConfigProperty{AuthenticationMode: new("API")},
	})
	s.standsFor(s.cluster.Ref(), "ClusterName")
	s.standsFor(s.cluster.AttrClusterSecurityGroupId(), "ClusterSecurityGroupId")
	s.props = infra.HelmTeardownProps{
		CfnCluster:       s.cluster,
		ProjectName:      *s.input("ProjectName"),
		Sweep:            infra.SweepOff,
		WorkerMemorySize: memoryMarker,
		Architecture:     awslambda.Architecture_ARM_64(),
		LogRetention:     awslogs.RetentionDays_ONE_DAY,
		LambdaZips:       dir,
	}
	return s, nil
}

// input is a token that the TypeScript construct replaces by its value of that name.
func (s *sample) input(name string) *string {
	token := awscdk.NewCfnParameter(s.stack, &name, nil).ValueAsString()
	s.standsFor(token, name)
	return token
}

// listInput is a token to put in a list of one. The whole list is replaced.
func (s *sample) listInput(name string) *string {
	token := awscdk.NewCfnParameter(s.stack, &name, nil).ValueAsString()
	s.standsFor(&[]*string{token}, name)
	return token
}

func (s *sample) standsFor(value any, input string) {
	s.inputs[literal(s.stack.Resolve(value))] = input
}

// template is what the sample's stack synthesizes to.
type template struct {
	Resources map[string]struct {
		Type                                string
		Properties                          object
		DeletionPolicy, UpdateReplacePolicy string
		Metadata                            struct {
			Nag struct {
				Rules []object `json:"rules_to_suppress"`
			} `json:"cdk_nag"`
		}
	}
}

func (s *sample) synthesize() (t template, err error) {
	content, err := os.ReadFile(filepath.Join(*s.app.Synth(nil).Directory(), *s.stack.TemplateFile()))
	if err != nil {
		return t, err
	}
	return t, json.Unmarshal(content, &t)
}

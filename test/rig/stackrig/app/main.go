// Command app is the CDK app of the end-to-end tests, the demo and the benchmarks.
// Its context key designs names a file with a JSON list of stackrig.Design.
package main

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseksv2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsroute53"
	sfn "github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctionstasks"
	"github.com/aws/jsii-runtime-go"

	"github.com/helmteardown/helm-teardown/infra"
)

type design struct {
	Name         string
	Layout       string
	TeardownID   string
	Props        *infra.HelmTeardownProps
	Zone         bool
	Installs     bool
	Trigger      bool
	Architecture string

	Parts         []part
	RetainCluster bool
}

func main() {
	defer jsii.Close()
	app := awscdk.NewApp(&awscdk.AppProps{BuiltinCloudFormationValidation: new(false)}) // it takes seconds, and infra's tests run it
	var designs []design
	text, err := os.ReadFile(app.Node().GetContext(new("designs")).(string))
	if err = errors.Join(err, json.Unmarshal(text, &designs)); err != nil {
		panic(err)
	}
	for _, d := range designs {
		d.addTo(app)
	}
	app.Synth(nil)
}

func (d design) build(stack awscdk.Stack) {
	cluster := awseksv2.NewCluster(stack, new("Cluster"), &awseksv2.ClusterProps{
		ClusterName: &d.Name,
		Version:     awseksv2.KubernetesVersion_V1_34(),
		Vpc:         newVpc(stack),
	})
	if d.Zone {
		awsroute53.NewHostedZone(stack, new("Zone"), &awsroute53.HostedZoneProps{ZoneName: new("example.com")})
	}
	if d.Props == nil {
		return
	}
	home := stack
	if d.Layout == "nested" {
		home = awscdk.NewNestedStack(stack, new("Inner"), nil)
	}
	teardown := d.addTeardown(home, cluster)
	if !d.Installs {
		return
	}

	installs := d.installWorkflow(stack, teardown)
	teardown.SetInstallStateMachine(installs)
	awscdk.NewCfnOutput(stack, new("InstallMachine"), &awscdk.CfnOutputProps{Value: installs.StateMachineArn()})
	if d.Trigger {
		teardown.AddInstallTrigger(awscdk.NewCustomResource(stack, new("Trigger"), &awscdk.CustomResourceProps{
			ServiceToken: d.standIn(stack, "trigger"),
			Properties:   &map[string]any{"InstallMachine": installs.StateMachineArn()},
		}))
	}
}

// installWorkflow checks the fence and calls the installer. With IgnoreFence in its input, it is a workflow
// that has no such check.
func (d design) installWorkflow(stack awscdk.Stack, teardown *infra.HelmTeardown) sfn.StateMachine {
	install := awsstepfunctionstasks.NewLambdaInvoke(stack, new("Install"), &awsstepfunctionstasks.LambdaInvokeProps{
		LambdaFunction: awslambda.Function_FromFunctionArn(stack, new("Installer"), d.standIn(stack, "installer")),
	})
	start := sfn.NewChoice(stack, new("Check the fence?"), nil).
		When(sfn.Condition_IsPresent(new("$.IgnoreFence")), install, nil).
		Otherwise(teardown.FenceCheck(stack, "Fence").Next(install))
	return sfn.NewStateMachine(stack, new("Installs"), &sfn.StateMachineProps{DefinitionBody: sfn.DefinitionBody_FromChainable(start)})
}

// standIn is the ARN of a function that the rig's user serves in process.
func (d design) standIn(stack awscdk.Stack, job string) *string {
	return stack.FormatArn(&awscdk.ArnComponents{
		Service:      new("lambda"),
		Resource:     new("function"),
		ResourceName: new(d.Name + "-" + job),
		ArnFormat:    awscdk.ArnFormat_COLON_RESOURCE_NAME,
	})
}

// Package framework finds the code of CDK's Provider framework, which the blueprint's resources run. It needs Node.js, for CDK.
package framework

import (
	"errors"
	"os"
	"sync"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/customresources"
	"github.com/aws/constructs-go/constructs/v10"
)

// Dir is the code's folder inside CDK. Only its JavaScript files are needed. CDK tells it only by way of a Provider's
// asset, so this makes one in an app that is never synthesized.
var Dir = sync.OnceValues(func() (string, error) {
	// In the folder of the user's app, CDK would remember the asset as staged, and never copy it there.
	outdir, err := os.MkdirTemp("", "helm-teardown-probe-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(outdir)
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: &outdir, AutoSynth: new(false), PostCliContext: &map[string]any{"aws:cdk:disable-asset-staging": true},
	})
	stack := awscdk.NewStack(app, new("Probe"), nil)
	provider := customresources.NewProvider(stack, new("Provider"), &customresources.ProviderProps{
		OnEventHandler: awslambda.Function_FromFunctionName(stack, new("Handler"), new("handler")),
	})
	for _, c := range *provider.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if staging, ok := c.(awscdk.AssetStaging); ok {
			return *staging.SourcePath(), nil
		}
	}
	return "", errors.New("the Provider framework of this version of CDK has no code asset")
})

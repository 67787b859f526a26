package awsx

import (
	"context"
	"strings"

	"github.com/aws/aws-lambda-go/lambdacontext"
)

// PreviewQualifier ends the ARN by which the CLI calls a function. It runs the same code as the unqualified ARN, which
// the state machine uses. IAM tells the two apart, so a role can be allowed to preview a teardown and not to perform one.
const PreviewQualifier = "$LATEST"

// MayOnlyPreview reports whether this invocation came by way of PreviewQualifier.
func MayOnlyPreview(ctx context.Context) bool {
	invocation, ok := lambdacontext.FromContext(ctx)
	return ok && strings.HasSuffix(invocation.InvokedFunctionArn, ":"+PreviewQualifier)
}

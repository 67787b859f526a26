// Package statemachine holds the teardown workflow in Amazon States Language.
package statemachine

import _ "embed" // for Definition

// Definition is the workflow, with ${DrainFunctionArn}, ${WorkerFunctionArn} and ${CloudFunctionArn}
// to be substituted. The file is generated from workflow.Table by `go test ./statemachine -update`.
//
//go:embed teardown.asl.json
var Definition string

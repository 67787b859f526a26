// Package e2e tests the whole product on the local rig: the synthesized template, the compiled functions,
// CDK's provider framework and the state machine, against a real control plane and with every role enforced.
// It holds only tests.
package e2e

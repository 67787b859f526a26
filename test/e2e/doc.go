// Package e2e tests the whole product on the local rig: the synthesized template, the compiled functions,
// CDK's provider framework and the state machine, against a real control plane and with every role enforced.
// It holds only tests.
//
// The suite synthesizes a few designs once. A test calls begin, and deploys a renamed copy of one design on a control
// plane that it has to itself. Control planes are emptied and reused. A failed test prints the states that its
// executions entered and the end of each function's log, and with -v the emulator's tracebacks.
//
// testdata/first-release holds a template, an override and a report that the first release wrote.
package e2e

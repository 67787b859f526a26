package properties

import "time"

// The types of the custom resources.
const (
	TeardownType  = "Custom::HelmTeardown"
	PreflightType = "Custom::HelmTeardownPreflight"
	SweepType     = "Custom::HelmTeardownSweep"
)

// The functions' environment variables.
const (
	// EnvTeardownMachine and EnvInstallMachine are the ARNs of the state machines. The second may be empty.
	EnvTeardownMachine = "TEARDOWN_STATE_MACHINE_ARN"
	EnvInstallMachine  = "INSTALL_STATE_MACHINE_ARN"
	// EnvWorker is the worker function's ARN.
	EnvWorker = "WORKER_FUNCTION_ARN"
	// EnvClusterRole is the role that the worker signs in to the cluster as, if not its own.
	EnvClusterRole = "KUBECTL_ROLE_ARN"
	// EnvReportGroup names the log group that outlives the stack.
	EnvReportGroup = "REPORT_LOG_GROUP"
	// These tell the cloud function what the sweep will remove.
	EnvSweepMode    = "SWEEP_MODE"
	EnvSweepVPC     = "SWEEP_VPC"
	EnvSweepVPCGoes = "SWEEP_VPC_GOES"
)

// CheckedOnRemoval is the preflight resource's name for OnRemoval, which it checks and never acts on.
const CheckedOnRemoval = "TeardownOnRemoval"

// PreflightTimeout is enough for the check's longest wait and one more call of the worker.
const PreflightTimeout = 13 * time.Minute

package report

// Code is the stable name of a kind of cause. Each has an entry in docs/runbook.md.
type Code string

// The codes.
const (
	AcceleratorPending Code = "AcceleratorPending"
	AccessDenied       Code = "AccessDenied"
	APIServiceDown     Code = "APIServiceDown"
	BadInput           Code = "BadInput"
	CloudError         Code = "CloudError"
	CloudLeftovers     Code = "CloudLeftovers"
	ClusterError       Code = "ClusterError"
	ClusterSlow        Code = "ClusterSlow"
	ClusterUnreachable Code = "ClusterUnreachable"
	DeleteRefused      Code = "DeleteRefused"
	DeletionProtected  Code = "DeletionProtected"
	FinalizerStuck     Code = "FinalizerStuck"
	HookFailed         Code = "HookFailed"
	HookTimedOut       Code = "HookTimedOut"
	InstallsRunning    Code = "InstallsRunning"
	Interrupted        Code = "Interrupted"
	KeepsComingBack    Code = "KeepsComingBack"
	KeptObjectBlocks   Code = "KeptObjectBlocks"
	LoginFailed        Code = "LoginFailed"
	NamespaceUnclear   Code = "NamespaceUnclear"
	NotAStackDelete    Code = "NotAStackDelete"
	ObjectsRemain      Code = "ObjectsRemain"
	OutOfScopeBlocks   Code = "OutOfScopeBlocks"
	OutOfTime          Code = "OutOfTime"
	RecordUndecodable  Code = "RecordUndecodable"
	StrayBlocks        Code = "StrayBlocks"
	TaskFailed         Code = "TaskFailed"
	Throttled          Code = "Throttled"
	TooLarge           Code = "TooLarge"
	WebhookFailed      Code = "WebhookFailed"
)

// advice is each code's usual next step, worded to go before "and delete the stack again".
var advice = map[Code]string{
	AcceleratorPending: "wait until the accelerator is DEPLOYED",
	AccessDenied:       "grant that access",
	APIServiceDown:     "repair or delete that APIService",
	BadInput:           "correct that input or override",
	CloudError:         "clear the cause of that AWS error",
	CloudLeftovers:     "remove those resources",
	ClusterError:       "check the API server's health",
	ClusterSlow:        "give the API server time to recover, or raise the timeout,",
	ClusterUnreachable: "restore the network path to the cluster's endpoint",
	DeleteRefused:      "lift the policy that refuses it",
	DeletionProtected:  "turn the protection off",
	FinalizerStuck:     "find out what the controller of that finalizer waits for",
	HookFailed:         "fix what the hook needs, or skip this release's hooks,",
	HookTimedOut:       "fix what the hook waits for, or skip this release's hooks,",
	InstallsRunning:    "stop whatever starts the install workflow",
	Interrupted:        "check what remains",
	KeepsComingBack:    "stop whatever creates it",
	KeptObjectBlocks:   "delete that object yourself, or exclude the controller's release,",
	LoginFailed:        "install the kubeconfig's exec plugin, or log in again,",
	NamespaceUnclear:   "give that entry its namespace, or exclude it,",
	NotAStackDelete:    "do nothing if the releases are to stay. To remove them, delete the stack or use `helm-teardown run`",
	ObjectsRemain:      "find out why it is slow to go",
	OutOfScopeBlocks:   "remove that release too, or exclude the controller's release,",
	OutOfTime:          "leave what is under way to finish",
	RecordUndecodable:  "restore that record, or delete it to go by Helm's annotations instead,",
	StrayBlocks:        "delete that object, or set Strays to delete,",
	TaskFailed:         "read the function's log",
	Throttled:          "stop whatever else is flooding the API server",
	TooLarge:           "remove some releases with the CLI",
	WebhookFailed:      "repair that webhook, or delete its configuration,",
}

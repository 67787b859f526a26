// Package blueprint is the one definition of what a teardown adds to a stack: the checks of its props, its resources
// and permissions, and their order. Facts about the app go in, and plain data comes out. It imports no CDK.
//
// The Go construct calls it directly and the npm package calls it as WebAssembly. Both call Check once, and then Draw
// whenever they know more. Template and SweepTemplate render the same resources as plain CloudFormation.
//
// A string in the input may hold CDK's tokens, which are passed through.
package blueprint

import "time"

// Input is what an adapter knows about one teardown.
type Input struct {
	// Teardown is read by Check. Draw takes it from the tree, which is more recent.
	Teardown
	// Address is the construct's node.addr.
	Address string
	// CamelCase has messages spell the props as TypeScript does.
	CamelCase bool
	Props     Props
	// Env describes the teardown's stack.
	Env Env

	// The rest is for Draw alone.

	// Properties is what Check returned.
	Properties map[string]any
	Stage      Stage
	Tree       Tree
	// Functions and Framework locate the zips of this module's program and of CDK's Provider framework.
	Functions, Framework Code
	// WorkerRole and KubectlRole are empty unless the props have them, or Check said to borrow the cluster's.
	WorkerRole, KubectlRole Role
	// Network is nil unless Check said that the worker joins a VPC, and there is one.
	Network *Network
	// Installers lists every install workflow that the user has set. More than one is an error.
	Installers []Installer
}

// Stage says how far the app has come.
type Stage int

const (
	// Constructing is while the app's own code still runs.
	Constructing Stage = iota
	// Built is after that, while constructs can still be added.
	Built
	// Resolved is once CDK has resolved references and dependencies. Only then is the stack ordered.
	Resolved
)

// Teardown is what the teardowns of one app know of each other.
type Teardown struct {
	// Path and Stack are the paths of the construct and of its stack.
	Path, Stack string
	Cluster     Cluster
	// Triggers has the paths of the constructs that start installs.
	Triggers []string
}

// Props are the construct's props that are plain data.
type Props struct {
	// Given names every prop that is set, those that are CDK's objects too.
	Given []string

	Releases  []Release
	ChartList string
	// ChartListContent is the file's content, up to one byte more than MaxChartListBytes. ChartListError says why there is none.
	ChartListContent []byte
	ChartListError   string

	Scope, Strays, Data, Leftovers, Sweep, OnRemoval, Drain string
	Exclude, Quiesce, DeleteKinds, KeepKinds                []string
	Timeout, ReleaseTimeout, InFlight                       time.Duration
	ProjectName, EndpointGroupArn, RegistryRegion           string

	Ephemeral bool

	Architecture     string
	WorkerMemorySize int
	// LogRetention is in days, as CDK's enum has it.
	LogRetention int
	// LogEncryptionKey is the key's ARN.
	LogEncryptionKey string
}

// Release is one entry of the prop Releases.
type Release struct {
	Name, Namespace string
	Needs           []string
	Timeout         time.Duration
}

// Env is where a stack is deployed. RootName is the name of its top-level stack.
type Env struct{ Name, RootName, Partition, Account, Region string }

// Cluster is what a synth can tell about a cluster.
type Cluster struct {
	// Path is that of the construct in the props. It is empty if there is none.
	Path string
	// Name is empty if that construct is no cluster.
	Name            Text
	Account, Region string

	// The rest is empty for an imported cluster.

	// Resource is the path of the resource that creates it, Type is that one's type, and Stack the path of its stack.
	Resource, Type, Stack string
	// Properties are that resource's, resolved, with CDK's spelling of the keys.
	Properties map[string]any
	// Vpc is its VPC's id. It is empty for a CfnCluster whose subnets this app does not create.
	Vpc Text
	// KubectlRole and HasAwsAuth are for a cluster of aws-eks. The second says whether CDK manages that ConfigMap.
	KubectlRole Role
	HasAwsAuth  bool
}

// Text is a string that can be compared although it holds tokens, two of which can stand for one value.
type Text struct {
	Value string
	// Tokens identifies each token in turn. A reference is its target's path, "#" and the attribute.
	Tokens []string
}

// Role is an IAM role that the user gave.
type Role struct {
	Arn, Name string
	// Stack is the path of the stack that creates it. It is empty if the role is imported.
	Stack string
	// Mutable says whether CDK would attach a policy to it.
	Mutable bool
}

// Code locates a zip.
type Code struct{ Bucket, Key string }

// Network is the VPC for the worker, with the subnets that the props select.
type Network struct {
	VpcID     string
	SubnetIDs []string
	HasPublic bool
	// SecurityGroupIDs are those of the props. ClusterGroupID is the cluster's, if it is known.
	SecurityGroupIDs []string
	ClusterGroupID   string
}

// Installer is a state machine that installs charts.
type Installer struct {
	Arn     string
	Express bool
}

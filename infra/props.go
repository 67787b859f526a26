package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseks"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

// Cluster is an EKS cluster from awseks or awseksv2, created or imported.
type Cluster interface {
	awscdk.IResource
	awsec2.IConnectable
	ClusterName() *string
	Vpc() awsec2.IVpc
}

// HelmTeardownProps configures a HelmTeardown. Only Cluster, or CfnCluster, is required: a zero value means the default.
// Strings may be tokens, which are then checked during the deploy.
type HelmTeardownProps struct {
	// Cluster holds the releases. It must be in the stack's account and region.
	Cluster Cluster
	// CfnCluster is a cluster made with CloudFormation's own resource, to give in place of Cluster.
	CfnCluster awseks.CfnCluster

	// Releases declares releases in install order. Default, unless the scope is ScopeAll: those of this stack's own charts.
	Releases []Release
	// ChartList is the path of a YAML or JSON chart list, to use in place of Releases.
	ChartList string
	// Scope says which releases go. Default: ScopeAll if this stack creates the cluster and does not
	// retain it, else ScopeDeclared.
	Scope Scope
	// Exclude lists releases that stay, as "namespace/name".
	Exclude []string
	// Strays is for objects in no release that need a controller being removed.
	// Default: StraysDelete in ScopeAll, else StraysBlock.
	Strays Strays
	// Data is for volume claims and outside infrastructure that no manifest holds. Default: DataDelete with Ephemeral, else DataKeep.
	Data Data
	// DeleteKinds lists kinds whose objects are deleted although they would be kept as data. An entry is
	// "Kind.group", "Kind" in the core group, or "*.group". Default: none.
	DeleteKinds []string
	// KeepKinds lists kinds whose objects are kept, in the same form. An exact entry in either list
	// beats a "*.group" one. Default: none.
	KeepKinds []string
	// Leftovers is for AWS resources that outlive their objects, in ScopeAll, or that outlive the cluster.
	// Default: LeftoversDelete if this stack deletes the cluster and Sweep is unset or SweepDelete, else LeftoversFail.
	Leftovers Leftovers
	// Sweep is for what the cluster leaves in its VPC once it has gone. Only a stack that creates the cluster has a sweep.
	// Default: SweepDelete if this stack deletes the cluster and Leftovers is unset or LeftoversDelete, else SweepReport.
	Sweep Sweep
	// Ephemeral says that nothing of this cluster is worth keeping, as in a cluster for one pull request. It deletes the cluster's
	// data, volumes, snapshots, log groups and DNS records, and after a success the teardown's own fence and reports. A load balancer
	// or a node whose controller is down is removed in AWS. Exclude, KeepKinds, helm.sh/resource-policy and deletion protection still hold.
	// It is an error unless this stack deletes the cluster. Default: false.
	Ephemeral bool
	// Quiesce lists Deployments to scale to zero first, as "namespace/name".
	Quiesce []string
	// OnRemoval says what removing or renaming the construct does while its stack lives on. Default: OnRemovalSkip.
	OnRemoval OnRemoval
	// Timeout bounds the whole teardown. Default, and at most: 55 minutes.
	Timeout time.Duration
	// ReleaseTimeout bounds one release, from its first step. Default: 10 minutes.
	ReleaseTimeout time.Duration

	// InstallStateMachine is a Standard workflow that installs charts. Its executions are stopped and
	// waited for first. Default: none. See also SetInstallStateMachine.
	InstallStateMachine awsstepfunctions.IStateMachine
	// Drain says how long to wait for stopped installs. Default: DrainObserved.
	Drain Drain
	// InFlight is how long a stopped install's last task can still run, in whole seconds. Default: 16 minutes.
	InFlight time.Duration
	// ProjectName is part of the fence's name, /<ProjectName>/addons/<region>/_teardown.
	// Default: the stack's name, after "stack-" if it begins with "aws" or "ssm", which SSM reserves.
	ProjectName string

	// EndpointGroupArn is a Global Accelerator endpoint group to empty before any load balancer goes.
	EndpointGroupArn string
	// RegistryRegion holds a parameter /<ProjectName>/alb-hostname-<region> to delete.
	RegistryRegion string

	// Vpc hosts the worker. Default: the cluster's, if this app creates the cluster and its public endpoint
	// is off or restricted; else none.
	Vpc awsec2.IVpc
	// VpcSubnets must reach the cluster and the EKS API. Default: the private subnets.
	VpcSubnets *awsec2.SubnetSelection
	// SecurityGroups must already be let in by the cluster. Default: a new group that is let in on port 443.
	SecurityGroups []awsec2.ISecurityGroup
	// WorkerRole is a role for Lambda that already administers the cluster.
	// With KubectlRole, it need only be trusted by that role.
	// Default: a new role, which gets an access entry or a place in aws-auth.
	WorkerRole awsiam.IRole
	// KubectlRole is a role that administers the cluster, for the worker to assume. Unless this stack creates it, it must
	// already trust the worker's role. Default: the cluster's own, where neither an access entry nor aws-auth can be used.
	KubectlRole awsiam.IRole
	// WorkerMemorySize is the worker's memory in MB, up to 10,240. Default, and at least: 1,769, which is one vCPU.
	WorkerMemorySize int

	// Architecture is that of the functions. Default: ARM_64.
	Architecture awslambda.Architecture
	// LambdaZips is a folder with the functions' zip that `make dist` writes, from this same version.
	// Default: the functions are compiled with the Go toolchain.
	LambdaZips string
	// LogRetention applies to every log group, the retained one too. Default: three months.
	LogRetention awslogs.RetentionDays
	// LogEncryptionKey encrypts every log group. It must outlive the stack, or the reports cannot be read.
	// Default: CloudWatch Logs' own encryption.
	LogEncryptionKey awskms.IKey
}

// Release is one declared Helm release.
type Release struct {
	Name string
	// Namespace is where the release's records are. Default: "default".
	Namespace string
	// Needs names releases that must outlive this one, as "name" or "namespace/name".
	// Once any release has Needs, the list is a graph and its order means nothing.
	Needs []string
	// Timeout replaces ReleaseTimeout for this release.
	Timeout time.Duration
}

// The types of the settings. HelmTeardownProps says what each is for.
type (
	// Scope is ScopeDeclared or ScopeAll.
	Scope string
	// Strays is StraysBlock or StraysDelete.
	Strays string
	// Data is DataKeep or DataDelete.
	Data string
	// Leftovers is LeftoversFail, LeftoversReport or LeftoversDelete.
	Leftovers string
	// Sweep is SweepDelete, SweepReport or SweepOff.
	Sweep string
	// Drain is DrainFull or DrainObserved.
	Drain string
	// OnRemoval is OnRemovalSkip or OnRemovalTeardown.
	OnRemoval string
)

const (
	// ScopeDeclared removes only the declared releases.
	ScopeDeclared = Scope(settings.ScopeDeclared)
	// ScopeAll removes every release in the cluster.
	ScopeAll = Scope(settings.ScopeAll)

	// StraysBlock refuses the teardown while there is a stray.
	StraysBlock = Strays(settings.StraysBlock)
	// StraysDelete deletes strays while their controller still runs.
	StraysDelete = Strays(settings.StraysDelete)

	// DataKeep leaves data in place and reports it.
	DataKeep = Data(settings.DataKeep)
	// DataDelete deletes it.
	DataDelete = Data(settings.DataDelete)

	// LeftoversFail fails the delete and names them.
	LeftoversFail = Leftovers(settings.LeftoversFail)
	// LeftoversReport names them and goes on.
	LeftoversReport = Leftovers(settings.LeftoversReport)
	// LeftoversDelete deletes them, and grants the permissions for that.
	LeftoversDelete = Leftovers(settings.LeftoversDelete)

	// SweepDelete removes what the cluster has left in its VPC and in the stack's hosted zones, and fails the delete over what still blocks it.
	SweepDelete = Sweep(settings.SweepDelete)
	// SweepReport only names it, in the retained report.
	SweepReport = Sweep(settings.SweepReport)
	// SweepOff adds no sweep to the stack.
	SweepOff = Sweep(settings.SweepOff)

	// DrainFull always waits for InFlight.
	DrainFull = Drain(settings.DrainFull)
	// DrainObserved waits only until InFlight after the newest install closed.
	DrainObserved = Drain(settings.DrainObserved)

	// OnRemovalSkip touches nothing.
	OnRemovalSkip = OnRemoval(settings.OnRemovalSkip)
	// OnRemovalTeardown tears down as if the stack were going.
	OnRemovalTeardown = OnRemoval(settings.OnRemovalTeardown)
)

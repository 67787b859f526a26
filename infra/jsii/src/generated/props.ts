// Generated from the Go construct by `make generate`. Do not edit.
import type * as cdk from 'aws-cdk-lib';
import type * as aws_ec2 from 'aws-cdk-lib/aws-ec2';
import type * as aws_eks from 'aws-cdk-lib/aws-eks';
import type * as aws_iam from 'aws-cdk-lib/aws-iam';
import type * as aws_kms from 'aws-cdk-lib/aws-kms';
import type * as aws_lambda from 'aws-cdk-lib/aws-lambda';
import type * as aws_logs from 'aws-cdk-lib/aws-logs';
import type * as aws_stepfunctions from 'aws-cdk-lib/aws-stepfunctions';

/** HelmTeardownProps configures a HelmTeardown. */
export interface HelmTeardownProps {
  /**
   * The cluster that holds the releases: one of aws-eks or aws-eks-v2, created or imported, or a CfnCluster. It must be in the stack's account and region.
   */
  readonly cluster: cdk.IResource | aws_eks.CfnCluster;
  /**
   * `releases` declares releases in install order.
   *
   * @default - (unless the scope is `Scope.ALL`) those of this stack's own charts.
   */
  readonly releases?: Release[];
  /**
   * `chartList` is the path of a YAML or JSON chart list, to use in place of `releases`.
   */
  readonly chartList?: string;
  /**
   * `scope` says which releases go.
   *
   * @default - `Scope.ALL` if this stack creates the cluster and does not retain it, else `Scope.DECLARED`.
   */
  readonly scope?: Scope;
  /**
   * `exclude` lists releases that stay, as "namespace/name".
   */
  readonly exclude?: string[];
  /**
   * `strays` is for objects in no release that need a controller being removed.
   *
   * @default - `Strays.DELETE` in `Scope.ALL`, else `Strays.BLOCK`.
   */
  readonly strays?: Strays;
  /**
   * `data` is for volume claims and outside infrastructure that no manifest holds.
   *
   * @default - `Data.DELETE` with `ephemeral`, else `Data.KEEP`.
   */
  readonly data?: Data;
  /**
   * `deleteKinds` lists kinds whose objects are deleted although they would be kept as data. An entry is "Kind.group", "Kind" in the core group, or "*.group".
   *
   * @default - none.
   */
  readonly deleteKinds?: string[];
  /**
   * `keepKinds` lists kinds whose objects are kept, in the same form. An exact entry in either list beats a "*.group" one.
   *
   * @default - none.
   */
  readonly keepKinds?: string[];
  /**
   * `leftovers` is for AWS resources that outlive their objects, in `Scope.ALL`, or that outlive the cluster.
   *
   * @default - `Leftovers.DELETE` if this stack deletes the cluster and `sweep` is unset or `Sweep.DELETE`, else `Leftovers.FAIL`.
   */
  readonly leftovers?: Leftovers;
  /**
   * `sweep` is for what the cluster leaves in its VPC once it has gone. Only a stack that creates the cluster has a sweep.
   *
   * @default - `Sweep.DELETE` if this stack deletes the cluster and `leftovers` is unset or `Leftovers.DELETE`, else `Sweep.REPORT`.
   */
  readonly sweep?: Sweep;
  /**
   * `ephemeral` says that nothing of this cluster is worth keeping, as in a cluster for one pull request. It deletes the cluster's data, volumes, snapshots, log groups and DNS records, and after a success the teardown's own fence and reports. A load balancer or a node whose controller is down is removed in AWS. `exclude`, `keepKinds`, helm.sh/resource-policy and deletion protection still hold. It is an error unless this stack deletes the cluster.
   *
   * @default - false.
   */
  readonly ephemeral?: boolean;
  /**
   * `quiesce` lists Deployments to scale to zero first, as "namespace/name".
   */
  readonly quiesce?: string[];
  /**
   * `onRemoval` says what removing or renaming the construct does while its stack lives on.
   *
   * @default - `OnRemoval.SKIP`.
   */
  readonly onRemoval?: OnRemoval;
  /**
   * `timeout` bounds the whole teardown.
   *
   * @default - (and at most) 55 minutes.
   */
  readonly timeout?: cdk.Duration;
  /**
   * `releaseTimeout` bounds one release, from its first step.
   *
   * @default - 10 minutes.
   */
  readonly releaseTimeout?: cdk.Duration;
  /**
   * `installStateMachine` is a Standard workflow that installs charts. Its executions are stopped and waited for first.
   *
   * @default - none. See also `addInstallStateMachine`.
   */
  readonly installStateMachine?: aws_stepfunctions.IStateMachine;
  /**
   * `drain` says how long to wait for stopped installs.
   *
   * @default - `Drain.OBSERVED`.
   */
  readonly drain?: Drain;
  /**
   * `inFlight` is how long a stopped install's last task can still run, in whole seconds.
   *
   * @default - 16 minutes.
   */
  readonly inFlight?: cdk.Duration;
  /**
   * `projectName` is part of the fence's name, /<`projectName`>/addons/<region>/_teardown.
   *
   * @default - the stack's name, after "stack-" if it begins with "aws" or "ssm", which SSM reserves.
   */
  readonly projectName?: string;
  /**
   * `endpointGroupArn` is a Global Accelerator endpoint group to empty before any load balancer goes.
   */
  readonly endpointGroupArn?: string;
  /**
   * `registryRegion` holds a parameter /<`projectName`>/alb-hostname-<region> to delete.
   */
  readonly registryRegion?: string;
  /**
   * `vpc` hosts the worker.
   *
   * @default - the cluster's, if this app creates the cluster and its public endpoint is off or restricted; else none.
   */
  readonly vpc?: aws_ec2.IVpc;
  /**
   * `vpcSubnets` must reach the cluster and the EKS API.
   *
   * @default - the private subnets.
   */
  readonly vpcSubnets?: aws_ec2.SubnetSelection;
  /**
   * `securityGroups` must already be let in by the cluster.
   *
   * @default - a new group that is let in on port 443.
   */
  readonly securityGroups?: aws_ec2.ISecurityGroup[];
  /**
   * `workerRole` is a role for Lambda that already administers the cluster. With `kubectlRole`, it need only be trusted by that role.
   *
   * @default - a new role, which gets an access entry or a place in aws-auth.
   */
  readonly workerRole?: aws_iam.IRole;
  /**
   * `kubectlRole` is a role that administers the cluster, for the worker to assume. Unless this stack creates it, it must already trust the worker's role.
   *
   * @default - the cluster's own, where neither an access entry nor aws-auth can be used.
   */
  readonly kubectlRole?: aws_iam.IRole;
  /**
   * `workerMemorySize` is the worker's memory in MB, up to 10,240.
   *
   * @default - (and at least) 1,769, which is one vCPU.
   */
  readonly workerMemorySize?: number;
  /**
   * `architecture` is that of the functions.
   *
   * @default - ARM_64.
   */
  readonly architecture?: aws_lambda.Architecture;
  /**
   * A folder with the functions' zip that `make dist` writes, from this same version.
   *
   * @default - the functions inside this package.
   */
  readonly lambdaZips?: string;
  /**
   * `logRetention` applies to every log group, the retained one too.
   *
   * @default - three months.
   */
  readonly logRetention?: aws_logs.RetentionDays;
  /**
   * `logEncryptionKey` encrypts every log group. It must outlive the stack, or the reports cannot be read.
   *
   * @default - CloudWatch Logs' own encryption.
   */
  readonly logEncryptionKey?: aws_kms.IKey;
}

/** Release is one declared Helm release. */
export interface Release {
  /**
   * The release's name.
   */
  readonly name: string;
  /**
   * `namespace` is where the release's records are.
   *
   * @default - "default".
   */
  readonly namespace?: string;
  /**
   * `needs` names releases that must outlive this one, as "name" or "namespace/name". Once any release has `needs`, the list is a graph and its order means nothing.
   */
  readonly needs?: string[];
  /**
   * `timeout` replaces `releaseTimeout` for this release.
   */
  readonly timeout?: cdk.Duration;
}

/** The values of the prop `data`. */
export enum Data {
  /**
   * `Data.KEEP` leaves data in place and reports it.
   */
  KEEP = 'keep',
  /**
   * `Data.DELETE` deletes it.
   */
  DELETE = 'delete',
}

/** The values of the prop `drain`. */
export enum Drain {
  /**
   * `Drain.FULL` always waits for `inFlight`.
   */
  FULL = 'full',
  /**
   * `Drain.OBSERVED` waits only until `inFlight` after the newest install closed.
   */
  OBSERVED = 'observed',
}

/** The values of the prop `leftovers`. */
export enum Leftovers {
  /**
   * `Leftovers.FAIL` fails the delete and names them.
   */
  FAIL = 'fail',
  /**
   * `Leftovers.REPORT` names them and goes on.
   */
  REPORT = 'report',
  /**
   * `Leftovers.DELETE` deletes them, and grants the permissions for that.
   */
  DELETE = 'delete',
}

/** The values of the prop `onRemoval`. */
export enum OnRemoval {
  /**
   * `OnRemoval.SKIP` touches nothing.
   */
  SKIP = 'skip',
  /**
   * `OnRemoval.TEARDOWN` tears down as if the stack were going.
   */
  TEARDOWN = 'teardown',
}

/** The values of the prop `scope`. */
export enum Scope {
  /**
   * `Scope.DECLARED` removes only the declared releases.
   */
  DECLARED = 'declared',
  /**
   * `Scope.ALL` removes every release in the cluster.
   */
  ALL = 'all',
}

/** The values of the prop `strays`. */
export enum Strays {
  /**
   * `Strays.BLOCK` refuses the teardown while there is a stray.
   */
  BLOCK = 'block',
  /**
   * `Strays.DELETE` deletes strays while their controller still runs.
   */
  DELETE = 'delete',
}

/** The values of the prop `sweep`. */
export enum Sweep {
  /**
   * `Sweep.DELETE` removes what the cluster has left in its VPC and in the stack's hosted zones, and fails the delete over what still blocks it.
   */
  DELETE = 'delete',
  /**
   * `Sweep.REPORT` only names it, in the retained report.
   */
  REPORT = 'report',
  /**
   * `Sweep.OFF` adds no sweep to the stack.
   */
  OFF = 'off',
}

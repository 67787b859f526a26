// The props, as the blueprint takes them. Go reads a key in any letter case.
import { closeSync, openSync, readSync } from 'node:fs';
import type { Duration } from 'aws-cdk-lib';
import type * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import type { Construct, IDependable } from 'constructs';
import { isSynthesized, type Json, resourcesUnder } from './cdk';
import type { Cluster } from './cluster';
import type { HelmTeardownProps } from './generated/props';

/** The blueprint refuses a chart list of fewer bytes than this, so no more of a file has to be read. */
const ENOUGH_BYTES = 8 << 20;

const isPlain = (value: unknown): boolean => [value].flat().every((item) => typeof item !== 'object');

/** What is not a number here, the blueprint refuses. */
const nanoseconds = (duration?: Duration): unknown =>
  duration?.isUnresolved?.() === false
    ? Math.round(duration.toMilliseconds({ integral: false }) * 1e6)
    : duration && '';

export function plainProps(props: HelmTeardownProps): Json {
  const set = Object.entries(props).filter(([, value]) => value != null && value.length !== 0);
  return {
    ...Object.fromEntries(set.filter(([, value]) => isPlain(value))),
    ...(props.chartList && readChartList(props.chartList)),
    given: set.map(([name]) => name),
    releases: props.releases?.map((release) => ({ ...release, timeout: nanoseconds(release.timeout) })),
    timeout: nanoseconds(props.timeout),
    releaseTimeout: nanoseconds(props.releaseTimeout),
    inFlight: nanoseconds(props.inFlight),
    architecture: props.architecture?.name,
    logEncryptionKey: props.logEncryptionKey?.keyArn,
  };
}

function readChartList(path: string): Json {
  let file: number | undefined;
  try {
    file = openSync(path, 'r');
    const content = Buffer.allocUnsafe(ENOUGH_BYTES);
    let size = 0;
    for (let read = 1; read > 0; size += read) read = readSync(file, content, size, content.length - size, null);
    return { chartListContent: content.toString('base64', 0, size) };
  } catch (error) {
    return { chartListError: (error as Error).message };
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export const describeRole = (role?: iam.IRole): Json | undefined =>
  role && { arn: role.roleArn, name: role.roleName, stack: iam.Role.isRole(role) ? role.stack.node.path : '' };

/** Tries a policy, since only CDK knows which roles must not be changed, such as one imported as immutable. */
export function isMutable(scope: Construct, role: iam.IRole): boolean {
  const probe = new iam.Policy(scope, 'Probe', { policyName: scope.node.addr });
  role.attachInlinePolicy(probe);
  probe.addStatements(new iam.PolicyStatement());
  scope.node.tryRemoveChild(probe.node.id);
  return isSynthesized(resourcesUnder(probe)[0]);
}

/** The routes are what the worker needs in order to reach AWS from its VPC. */
export function describeNetwork(
  props: HelmTeardownProps,
  cluster: Cluster,
  vpc?: ec2.IVpc,
): { network?: Json; routes: IDependable[] } {
  if (!vpc) return { routes: [] };
  const { subnetIds, hasPublic, internetConnectivityEstablished } = vpc.selectSubnets(props.vpcSubnets);
  const securityGroupIds = props.securityGroups?.map((group) => group.securityGroupId);
  return {
    network: { vpcId: vpc.vpcId, subnetIds, hasPublic, securityGroupIds, clusterGroupId: cluster.securityGroupId() },
    routes: [internetConnectivityEstablished],
  };
}

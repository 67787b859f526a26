import { isDeepStrictEqual } from 'node:util';
import {
  Annotations,
  CfnResource,
  Fn,
  type IResource,
  Reference,
  type ResourceEnvironment,
  Stack,
  Tokenization,
} from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as eks from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import * as cdk from './cdk';
import { clusterKinds, customClusterKind, subnetKind } from './generated/tables';
import { isToken } from './properties';

/** What the clusters of aws-eks and aws-eks-v2 have in common, created or imported. */
type ClusterConstruct = IResource & Pick<eks.ICluster, 'clusterName' | 'vpc' | 'connections'>;

/** What synthesis can tell about the user's cluster. */
export class Cluster {
  readonly name: string;
  /** Undefined if the cluster is imported. */
  readonly resource?: CfnResource;
  /** Undefined for a CfnCluster. */
  private readonly construct?: ClusterConstruct;

  constructor(
    private readonly scope: Construct,
    given: IResource | eks.CfnCluster | undefined,
  ) {
    if (!given) throw new cdk.InputError('property cluster: is required');
    this.resource = cdk.resourcesUnder(given).find((resource) => cdk.isKind(resource, ...clusterKinds));
    if (this.resource === given) {
      this.name = this.resource.ref;
    } else if (!CfnResource.isCfnResource(given) && 'clusterName' in given && 'connections' in given) {
      this.construct = given as ClusterConstruct;
      this.name = this.construct.clusterName;
    } else {
      throw new cdk.InputError(
        `property cluster: ${given.node.path} is not a cluster of aws-eks or aws-eks-v2, or a CfnCluster`,
      );
    }
    const [theirs, ours] = [this.construct?.env ?? given.stack, Stack.of(scope)];
    const key = knownToDiffer(theirs, ours);
    if (key) throw new cdk.InputError(`property cluster: it is in ${theirs[key]}, but this stack is in ${ours[key]}`);
  }

  get isRaw(): boolean {
    return this.construct === undefined;
  }

  /** Whether deleting the stack deletes the cluster. */
  goesWith(stack: Stack): boolean {
    return cdk.goesWith(this.resource, stack);
  }

  /** The properties that the cluster is created with. It is empty if the cluster is imported. */
  private get config(): cdk.Json {
    const properties = this.resource ? cdk.resolvedProperties(this.resource) : {};
    return properties.Config ?? properties; // aws-eks wraps them
  }

  /** Whether the cluster is known to turn away a function outside its VPC. */
  get needsVpc(): boolean {
    const { endpointPublicAccess, publicAccessCidrs: cidrs } = this.config.resourcesVpcConfig ?? {};
    return endpointPublicAccess === false || (Array.isArray(cidrs) && cidrs.length > 0 && !cidrs.includes('0.0.0.0/0'));
  }

  /** Whether the cluster is known to be in mode CONFIG_MAP, which is CloudFormation's default. */
  get takesNoAccessEntries(): boolean {
    const access = this.config.accessConfig ?? {};
    if (!this.resource || 'Fn::If' in access) return false;
    return (access.authenticationMode ?? 'CONFIG_MAP') === 'CONFIG_MAP';
  }

  /** The cluster, if aws-eks creates it and it takes no access entries. */
  get awsAuthOnly(): eks.Cluster | undefined {
    if (!this.resource || !cdk.isKind(this.resource, customClusterKind)) return undefined;
    const created = this.construct as eks.Cluster;
    return (created.authenticationMode ?? 'CONFIG_MAP') === 'CONFIG_MAP' ? created : undefined;
  }

  /** Whether a resource, such as a chart or an add-on, names this cluster. */
  isTargetOf(resource: CfnResource): boolean {
    const properties = cdk.propertiesOf(resource);
    const name = properties.ClusterName ?? properties.clusterName;
    if (typeof name !== 'string') return false;
    if (name === this.name) return true;
    if (!isToken(name)) return this.config.name === name;
    // Two tokens can stand for one value. But a Ref means another resource in another stack, even if it reads the same.
    const { stack } = resource;
    if (!isDeepStrictEqual(referredTo(name), referredTo(this.name))) return false;
    return isDeepStrictEqual(stack.resolve(name), stack.resolve(this.name));
  }

  securityGroupId(): string | undefined {
    if (this.construct) return this.construct.connections.securityGroups[0]?.securityGroupId;
    return (this.resource as eks.CfnCluster).attrClusterSecurityGroupId;
  }

  /** Undefined for a CfnCluster whose subnets this app does not create. */
  get vpcId(): string | undefined {
    return this.construct ? this.construct.vpc.vpcId : this.subnets()[0]?.vpcId;
  }

  /** For a CfnCluster, the Vpc that made its subnets, or else an import of those that give out no public address. */
  vpc(): ec2.IVpc | undefined {
    if (this.construct) return this.construct.vpc;
    const subnets = this.subnets();
    const vpc = subnets.map((subnet) => subnet.node.scope?.node.scope).find((scope) => scope instanceof ec2.Vpc);
    const hidden = subnets.filter((subnet) => cdk.resolvedProperties(subnet).mapPublicIpOnLaunch !== true);
    if (vpc || hidden.length === 0) return vpc;
    const imports = new Construct(this.scope, 'ClusterNetwork');
    Annotations.of(imports).acknowledgeWarning(
      '@aws-cdk/aws-ec2:noSubnetRouteTableId',
      'A function needs only the ids of its subnets.',
    );
    return ec2.Vpc.fromVpcAttributes(imports, 'Vpc', {
      vpcId: subnets[0].vpcId,
      privateSubnetIds: hidden.map((subnet) => subnet.ref),
      availabilityZones: [Fn.select(0, Fn.getAzs())], // CDK requires a zone, and nothing reads it
    });
  }

  /** Those of a CfnCluster's subnets that this app creates. */
  private subnets(): ec2.CfnSubnet[] {
    const ids: string[] = cdk.propertiesOf(this.resource as CfnResource).resourcesVpcConfig?.subnetIds ?? [];
    const all = cdk.resourcesUnder(this.scope.node.root).filter((r) => cdk.isKind(r, subnetKind)) as ec2.CfnSubnet[];
    return all.filter((subnet) => ids.includes(subnet.ref) || ids.includes(subnet.attrSubnetId));
  }
}

/** The part in which two environments are known to differ. */
export const knownToDiffer = (a: ResourceEnvironment, b: ResourceEnvironment): 'account' | 'region' | undefined =>
  (['account', 'region'] as const).find((key) => a[key] !== b[key] && !isToken(a[key]) && !isToken(b[key]));

/** The paths of the resources and parameters that the tokens in a string refer to. */
const referredTo = (text: string): string[] =>
  Tokenization.reverseString(text)
    .tokens.filter(Reference.isReference)
    .map((reference) => reference.target.node.path);

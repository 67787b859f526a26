import { Annotations, type CfnResource, Fn, type IResource, type Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as eks from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import { type Json, propertiesOf, resolvedProperties, resourcesUnder } from './cdk';
import { describeRole } from './input';
import { textOf } from './tree';

/** The id of the child with which a cluster of aws-eks manages aws-auth. */
export const AWS_AUTH = 'AwsAuth';
const CLUSTER_TYPES = ['AWS::EKS::Cluster', 'Custom::AWSCDK-EKS-Cluster'];

/** The cluster in the props: a construct of aws-eks or aws-eks-v2, created or imported, or a raw one. */
export class Cluster {
  /** Undefined if the cluster is imported. */
  private readonly resource?: CfnResource;
  private readonly raw?: eks.CfnCluster;
  /** Those of a raw cluster's subnets that this app creates. */
  private readonly subnets: ec2.CfnSubnet[] = [];

  constructor(private readonly given?: IResource | eks.CfnCluster) {
    this.resource = given?.node && resourcesUnder(given).find((r) => CLUSTER_TYPES.includes(r.cfnResourceType));
    if (!this.resource || this.resource !== given) return;
    this.raw = given as eks.CfnCluster;
    const ids: string[] = propertiesOf(this.raw).resourcesVpcConfig?.subnetIds ?? [];
    const all = resourcesUnder(given.node.root).filter((r) => r.cfnResourceType === 'AWS::EC2::Subnet');
    this.subnets = (all as ec2.CfnSubnet[]).filter(({ ref, attrSubnetId }) =>
      [ref, attrSubnetId].some((id) => ids.includes(id)),
    );
  }

  /** The construct, seen as a cluster that aws-eks creates. Any other lacks some of the members. */
  get created(): eks.Cluster {
    return this.given as eks.Cluster;
  }

  /** With a stack, the tokens in the name are resolved there. */
  describe(stack?: Stack): Json {
    const { created, raw, resource } = this;
    if (!created?.node) return {};
    const { account, region } = (raw ? undefined : created.env) ?? created.stack ?? {};
    const name = raw?.ref ?? ('connections' in created ? created.clusterName : undefined);
    const known = { path: created.node.path, name: textOf(name, stack), account, region };
    if (!resource || !name) return known;
    return {
      ...known,
      resource: resource.node.path,
      type: resource.cfnResourceType,
      stack: resource.stack.node.path,
      properties: resolvedProperties(resource),
      vpc: textOf(raw ? this.subnets[0]?.vpcId : created.vpc.vpcId),
      kubectlRole: describeRole(created.kubectlRole),
      hasAwsAuth: created.node.tryFindChild(AWS_AUTH) !== undefined,
    };
  }

  securityGroupId(): string | undefined {
    return this.raw?.attrClusterSecurityGroupId ?? this.created.connections.securityGroups[0]?.securityGroupId;
  }

  /** For a raw cluster, the Vpc that made its subnets, or else an import of those that give out no public address. */
  vpc(scope: Construct): ec2.IVpc | undefined {
    if (!this.raw) return this.created.vpc;
    const { subnets } = this;
    const vpc = subnets.map((subnet) => subnet.node.scope?.node.scope).find((outer) => outer instanceof ec2.Vpc);
    const hidden = subnets.filter((subnet) => resolvedProperties(subnet).mapPublicIpOnLaunch !== true);
    if (vpc || hidden.length === 0) return vpc;
    const imports = new Construct(scope, 'ClusterNetwork');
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
}

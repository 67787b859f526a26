import type { IDependable } from 'constructs';
import { InputError } from './cdk';
import type { Teardown } from './teardown';

/** Puts the worker in a VPC if it has to be, and returns what it then needs in order to reach AWS. */
export function placeWorker({ cluster, props, resources }: Teardown): IDependable[] {
  let { vpc } = props;
  if (!vpc && cluster.needsVpc) {
    vpc = cluster.vpc();
    if (!vpc) {
      throw new InputError(
        "property vpc: is required, since the cluster's endpoint is private or restricted " +
          'and this app creates none of its private subnets',
      );
    }
  }
  const groups = (props.securityGroups ?? []).map((group) => group.securityGroupId);
  if (!vpc) {
    if (props.vpcSubnets || groups.length > 0) {
      throw new InputError('property vpc: is required with vpcSubnets or securityGroups');
    }
    return [];
  }
  const subnets = vpc.selectSubnets(props.vpcSubnets);
  if (subnets.hasPublic) {
    throw new InputError(
      'property vpcSubnets: a function in a public subnet has no route to the EKS API. Select private subnets',
    );
  }
  resources.enable('vpc', { SubnetIds: subnets.subnetIds, SecurityGroupIds: groups });
  if (groups.length === 0) {
    const clusterGroup = cluster.securityGroupId();
    if (!clusterGroup) {
      throw new InputError(
        'property securityGroups: is required with vpc, unless the cluster was imported with its clusterSecurityGroupId',
      );
    }
    resources.enable('securityGroup', { VpcId: vpc.vpcId, ClusterSecurityGroupId: clusterGroup });
  }
  return [subnets.internetConnectivityEstablished];
}

// Makes the blueprint's edits to what is in the app.
import { CfnResource } from 'aws-cdk-lib';
import type * as eks from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { Edit } from './blueprint';
import { addDependsOn, type Json, removeDependsOn, resourcesUnder } from './cdk';
import { AWS_AUTH } from './cluster';
import type { Teardown } from './teardown';

export function apply({ op, path, other, key, value }: Edit, t: Teardown, resources: Map<string, CfnResource>): void {
  const [resource, target] = [path, other].map((at) => resources.get(at) as CfnResource);
  const { created } = t.cluster;
  const operations: Record<string, () => unknown> = {
    addDependency: () => addDependsOn(resource, target),
    removeDependency: () => removeDependsOn(resource, target),
    copyCondition: () => Object.assign(resource.cfnOptions, { condition: target.cfnOptions.condition }),
    setProperty: () => resource.addPropertyOverride(key, value),
    setMetadata: () => resource.addMetadata(key, value),
    shareLogKey: () => t.props.logEncryptionKey?.addToResourcePolicy(iam.PolicyStatement.fromJson(value)),
    trustWorker: () =>
      ((t.kubectlRole ?? created.kubectlRole) as iam.Role).assumeRolePolicy?.addStatements(
        new iam.PolicyStatement({ actions: ['sts:AssumeRole'], principals: [t.workerRole] }),
      ),
    mapWorker: () => created.awsAuth.addMastersRole(t.workerRole),
    replaceAwsAuth: () => replaceAwsAuth(created, key, value),
  };
  operations[op]();
}

function replaceAwsAuth(cluster: eks.Cluster, id: string, object: Json): void {
  if (cluster.node.tryFindChild(id)) return; // another teardown of this stack has done it
  // This module is slow to load, and an app with such a cluster has loaded it already.
  const { KubernetesManifest }: typeof eks = require('aws-cdk-lib/aws-eks');
  const manifest = new KubernetesManifest(cluster, id, { cluster, overwrite: true, prune: false, manifest: [object] });
  // A stack may name its resources in its own way, so it is asked what it would call CDK's manifest.
  const scope = [AWS_AUTH, 'manifest', 'Resource'].reduce(
    (parent: Construct, next) => new Construct(parent, next),
    cluster,
  );
  const logicalId = cluster.stack.getLogicalId(new CfnResource(scope, 'Default', { type: 'Custom::Probe' }));
  cluster.node.tryRemoveChild(AWS_AUTH);
  resourcesUnder(manifest)[0].overrideLogicalId(logicalId);
}

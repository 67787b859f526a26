// Apps that every supported version of CDK can express. It prints a summary of each stack.
import assert from 'node:assert';
import { App, CfnParameter, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import { Key } from 'aws-cdk-lib/aws-kms';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { DefinitionBody, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { HelmTeardown, type HelmTeardownProps, Leftovers, type Scope } from 'helm-teardown';
import { summarize } from './summary.mts';

const app = new App();

function created(name: string, props: Partial<eks.ClusterProps>): eks.Cluster {
  const stack = new Stack(app, name);
  const kubectlLayer = LayerVersion.fromLayerVersionArn(
    stack,
    'Layer',
    'arn:aws:lambda:us-east-1:123456789012:layer:k:1',
  );
  return new eks.Cluster(stack, 'Cluster', { version: eks.KubernetesVersion.of('1.34'), kubectlLayer, ...props });
}

const cluster = created('Plain', {});
new HelmTeardown(cluster.stack, 'Teardown', { cluster });
cluster.addHelmChart('Store', { chart: 'store' });

const workloads = new Stack(app, 'Workloads');
new HelmTeardown(workloads, 'Teardown', { cluster });
new eks.HelmChart(workloads, 'Queue', { cluster, chart: 'queue', release: 'queue' });

const hidden = created('Private', { defaultCapacity: 0, endpointAccess: eks.EndpointAccess.PRIVATE });
new HelmTeardown(hidden.stack, 'Teardown', { cluster: hidden, logEncryptionKey: new Key(hidden.stack, 'Key') });

const raw = new Stack(app, 'Raw');
const teardown = new HelmTeardown(raw, 'Teardown', {
  cluster: new eks.CfnCluster(raw, 'Cluster', {
    roleArn: 'arn:aws:iam::123456789012:role/cluster',
    accessConfig: { authenticationMode: 'API' },
    resourcesVpcConfig: { subnetIds: ['subnet-1', 'subnet-2'] },
  }),
  scope: new CfnParameter(raw, 'Scope').valueAsString as Scope,
  leftovers: Leftovers.DELETE,
});
const definitionBody = DefinitionBody.fromChainable(teardown.fenceCheck(raw, 'Fence'));
teardown.addInstallStateMachine(new StateMachine(raw, 'Install', { definitionBody }));

// JavaScript can pass what the jsii kernel would refuse.
const refused = new Stack(new App(), 'Refused');
const imported = eks.Cluster.fromClusterAttributes(refused, 'Cluster', { clusterName: 'prod' });
const faults: [object, RegExp][] = [
  [{}, /property cluster: is required/],
  [{ cluster: new Key(refused, 'Key') }, /Refused\/Key is not a cluster/],
  [{ cluster: imported, data: 'wipe' }, /property data: "wipe" is not one of keep, delete/],
  [{ cluster: imported, keepKind: ['Secret'] }, /"keepKind" is not a prop: did you mean "keepKinds"/],
  [{ cluster: imported, timeout: 600 }, /property timeout: must be a Duration/],
  [{ cluster: imported, exclude: 'shop/web' }, /property exclude: a string is of the wrong type/],
];
for (const [i, [props, message]] of faults.entries()) {
  assert.throws(() => new HelmTeardown(refused, `Case${i}`, props as HelmTeardownProps), message);
}

const { directory } = app.synth();
const stacks = app.node.children.filter(Stack.isStack);
console.log(JSON.stringify(Object.fromEntries(stacks.map((stack) => [stack.node.id, summarize(directory, stack)]))));

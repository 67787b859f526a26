// A user's app. Its arguments are the stack's name and the architecture.
import { App, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Architecture } from 'aws-cdk-lib/aws-lambda';
import { HelmTeardown } from 'helm-teardown';

const [name, architecture] = process.argv.slice(2);
const stack = new Stack(new App({ builtinCloudFormationValidation: false }), name);
const cluster = new eks.Cluster(stack, 'Cluster', { clusterName: name, version: eks.KubernetesVersion.V1_34 });
new HelmTeardown(stack, 'Teardown', { cluster, architecture: Architecture.custom(architecture) });

// An app of EKS Blueprints. It prints a summary of its stack.
import * as blueprints from '@aws-quickstart/eks-blueprints';
import { App } from 'aws-cdk-lib';
import { HelmTeardown } from 'helm-teardown';
import { summarize } from './summary.mts';

const zones = 'availability-zones:account=123456789012:region=us-east-1';
const app = new App({ context: { [zones]: ['us-east-1a', 'us-east-1b'] } });
const stack = await blueprints.EksBlueprint.builder()
  .account('123456789012')
  .region('us-east-1')
  .version('auto')
  .addOns(
    new blueprints.AwsLoadBalancerControllerAddOn(),
    new blueprints.CertManagerAddOn(),
    new blueprints.MetricsServerAddOn(),
  )
  .buildAsync(app, 'Shop');
new HelmTeardown(stack, 'Teardown', { cluster: stack.getClusterInfo().cluster });

console.log(`\n${JSON.stringify(summarize(app.synth().directory, stack))}`);

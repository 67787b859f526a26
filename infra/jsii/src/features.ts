// Says which of the generated features the props call for.
import { Token } from 'aws-cdk-lib';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { InputError, lazy } from './cdk';
import { defaultReleases } from './charts';
import { Leftovers } from './generated/props';
import generated from './generated/resources.json';
import { largestLambda, oneVCPU } from './generated/tables';
import { choiceOf, isToken } from './properties';
import type { Teardown } from './teardown';

export function chooseFeatures(t: Teardown): void {
  const { props, resources } = t;
  Object.assign(resources.inputs.values, {
    WorkerMemorySize: workerMemory(props.workerMemorySize),
    RetentionInDays: retention(props.logRetention),
    FinalScope: lazy(() => t.scope),
    FinalOwnsCluster: lazy(() => String(t.cluster.goesWith(t.stack))),
    Releases: t.declares ? t.properties.Releases : lazy(() => defaultReleases(t)),
  });
  if (t.stack.nested) resources.enable('nested');
  if (props.endpointGroupArn) resources.enable('endpointGroup');
  if (props.registryRegion) resources.enable('registry');
  if (mayBe(props.leftovers, Leftovers.DELETE)) {
    resources.enable('deleteLeftovers');
    if (!isToken(t.cluster.name)) resources.enable('deleteLeftoversByClusterName');
  }
  if (props.logEncryptionKey) {
    resources.enable('logKey', { LogEncryptionKeyArn: props.logEncryptionKey.keyArn });
    props.logEncryptionKey.addToResourcePolicy(PolicyStatement.fromJson(resources.render(generated.logKeyStatement)));
  }
}

const mayBe = (value: string | undefined, choice: string): boolean =>
  isToken(value ?? '') || choiceOf(value) === choice;

function workerMemory(size: number = oneVCPU): number {
  if (Token.isUnresolved(size)) return size;
  if (!Number.isInteger(size) || size < oneVCPU || size > largestLambda) {
    throw new InputError(`property workerMemorySize: ${size} is not from ${oneVCPU} to ${largestLambda} MB`);
  }
  return size;
}

/** A log group that never expires has no such property. */
function retention(days: RetentionDays = RetentionDays.THREE_MONTHS): number | undefined {
  return days === RetentionDays.INFINITE ? undefined : days;
}

// Views of the construct tree that work alike on every supported version of CDK.
import { Aspects, CfnResource, type IAspect, type Stack } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';

/** A JSON object whose shape only its reader knows. */
// biome-ignore lint/suspicious/noExplicitAny: CloudFormation properties have no common type
export type Json = Record<string, any>;

/** The members of a resource that CDK protects, or that only later versions have. */
interface ResourceInternals {
  readonly cfnProperties: Json;
  shouldSynthesize(): boolean;
  addResourceDependency?(target: CfnResource, reason: string): void;
  removeResourceDependency?(target: CfnResource): void;
}

const internals = (resource: CfnResource): ResourceInternals => resource as unknown as ResourceInternals;

/** A resource's properties, with CDK's spelling of the keys and without raw overrides. */
export const propertiesOf = (resource: CfnResource): Json => internals(resource).cfnProperties;

export const resolvedProperties = (resource: CfnResource): Json => resource.stack.resolve(propertiesOf(resource));

export const isSynthesized = (resource: CfnResource): boolean => internals(resource).shouldSynthesize();

export function addDependsOn(source: CfnResource, target: CfnResource): void {
  const add = internals(source).addResourceDependency ?? source.addDependency;
  add.call(source, target, 'Helm teardown');
}

export function removeDependsOn(source: CfnResource, target: CfnResource): void {
  const remove = internals(source).removeResourceDependency ?? source.removeDependency;
  remove.call(source, target);
}

export const dependsOn = (resource: CfnResource): CfnResource[] =>
  resource.obtainDependencies().filter(CfnResource.isCfnResource);

/** The resources in and below a construct, nested stacks included. */
export const resourcesUnder = (scope: IConstruct): CfnResource[] =>
  scope.node.findAll().filter(CfnResource.isCfnResource);

export const topLevel = (stack: Stack): Stack => (stack.nestedStackParent ? topLevel(stack.nestedStackParent) : stack);

/** CDK's AspectPriority.MUTATING. Versions without priorities ignore it. */
const MUTATING = 200;

/** Runs as an aspect: after all of the app's own code, and while constructs can still be added. */
export function onceTheAppIsBuilt(scope: IConstruct, run: () => void): void {
  const aspects: { add(aspect: IAspect, options: { priority: number }): void } = Aspects.of(scope);
  let hasRun = false; // a test may synthesize an app twice
  const visit = (): void => {
    if (hasRun) return;
    hasRun = true;
    run();
  };
  aspects.add({ visit }, { priority: MUTATING });
}

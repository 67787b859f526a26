// Views of the construct tree that work alike on every supported version of CDK.
import { Aspects, CfnDeletionPolicy, CfnResource, type IAspect, Lazy, type Stack } from 'aws-cdk-lib';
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

/** A resource and then the nested stacks that it is in, from the inside out. */
export const withNestedStacks = (resource?: CfnResource): CfnResource[] =>
  resource ? [resource, ...withNestedStacks(resource.stack.nestedStackResource)] : [];

/** What stands for a resource in the stack's template: itself, or a nested stack. */
export const within = (stack: Stack, resource?: CfnResource): CfnResource | undefined =>
  withNestedStacks(resource).find((outer) => outer.stack === stack);

export function isRetained(resource: CfnResource): boolean {
  const policy = resource.cfnOptions.deletionPolicy;
  return policy !== undefined && policy !== CfnDeletionPolicy.DELETE;
}

/** Whether deleting the stack deletes the resource. */
export function goesWith(resource: CfnResource | undefined, stack: Stack): boolean {
  const decisive = withNestedStacks(resource).find((r) => isRetained(r) || r.stack === stack);
  return decisive !== undefined && !isRetained(decisive);
}

/** An entry that ends with "*" matches every type that begins with the rest. */
export function isKind(resource: CfnResource, ...kinds: string[]): boolean {
  const type = resource.cfnResourceType;
  return kinds.some((kind) => (kind.endsWith('*') ? type.startsWith(kind.slice(0, -1)) : type === kind));
}

export const topLevel = (stack: Stack): Stack => (stack.nestedStackParent ? topLevel(stack.nestedStackParent) : stack);

/** Whether a is b, or a stack that b depends on. */
export const outlives = (a: Stack, b: Stack): boolean => a === b || b.dependencies.some((next) => outlives(a, next));

/** A string that is worked out at synth. Its property is left out if that gives undefined. */
export const lazy = (produce: () => string | undefined): string => Lazy.uncachedString({ produce });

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

/** A fault in what the user gave. */
export class InputError extends Error {}

/** Puts where in front of the message of any InputError that run throws. */
export function at<T>(where: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    if (error instanceof InputError) error.message = `${where}: ${error.message}`;
    throw error;
  }
}

/** Runs as a validation: after every aspect, and once CDK has resolved references and dependencies. */
export function atSynth(scope: IConstruct, run: () => void): void {
  scope.node.addValidation({
    validate(): string[] {
      try {
        run();
        return [];
      } catch (error) {
        if (error instanceof InputError) return [error.message];
        throw error;
      }
    },
  });
}

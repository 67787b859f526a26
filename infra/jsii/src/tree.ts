// Describes the app as the blueprint's Tree says.
import { CfnDeletionPolicy, CfnResource, Reference, Stack, Stage, Tokenization } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { dependsOn, isSynthesized, type Json, propertiesOf, resolvedProperties, topLevel } from './cdk';

const pathOf = (construct: IConstruct): string => construct.node.path;

/** Also gives the resources by their paths. */
export function readTree(
  stack: Stack,
  resolved: boolean,
  describeTeardown: (construct: IConstruct) => Json | undefined,
): { tree: Json; resources: Map<string, CfnResource> } {
  const root = topLevel(stack);
  const all = ((resolved && Stage.of(root)) || root).node.findAll();
  const isOurs = (resource: CfnResource): boolean => topLevel(resource.stack) === root;
  const resources = all
    .filter(CfnResource.isCfnResource)
    .filter((r) => isSynthesized(r) && (isOurs(r) || clusterNameOf(r) || r.cfnResourceType.endsWith('::Stack')));
  const tree = {
    stacks: all.filter(Stack.isStack).map(describeStack),
    resources: resources.map((r) => ({ ...describeResource(r, resolved), ...(resolved && isOurs(r) && resolve(r)) })),
    teardowns: all.flatMap((construct) => describeTeardown(construct) ?? []),
  };
  return { tree, resources: new Map(resources.map((resource) => [pathOf(resource), resource])) };
}

const describeStack = (stack: Stack): Json => ({
  path: pathOf(stack),
  account: stack.account,
  region: stack.region,
  resource: stack.nestedStackResource?.node.path,
  dependsOn: stack.dependencies.map(pathOf),
});

function clusterNameOf(resource: CfnResource): unknown {
  const properties = propertiesOf(resource);
  return properties.ClusterName ?? properties.clusterName;
}

function describeResource(resource: CfnResource, resolved: boolean): Json {
  const { stack, cfnResourceType: type, logicalId } = resource;
  const { deletionPolicy = CfnDeletionPolicy.DELETE, condition } = resource.cfnOptions;
  const given = type.startsWith('Custom::') ? Object.entries(propertiesOf(resource)) : [];
  return {
    path: pathOf(resource),
    stack: pathOf(stack),
    type,
    logicalId,
    retained: deletionPolicy !== CfnDeletionPolicy.DELETE,
    condition: condition && stack.resolve(condition.logicalId),
    clusterName: textOf(clusterNameOf(resource), resolved ? stack : undefined),
    given: Object.fromEntries(given.filter(([, value]) => typeof value !== 'object')),
  };
}

/** What the order is worked out from. */
const resolve = (resource: CfnResource): Json => ({
  logicalId: resource.stack.resolve(resource.logicalId),
  resolved: [resolvedProperties(resource), resource.stack.resolve(resource.cfnOptions.metadata)],
  dependsOn: dependsOn(resource).map(pathOf),
});

/** Identifies a token that is no reference by its value in a stack, if there is one to resolve it in. */
export function textOf(value: unknown, stack?: Stack): Json | undefined {
  if (typeof value !== 'string') return undefined;
  const tokens = Tokenization.reverseString(value).tokens.map((token) => {
    if (Reference.isReference(token)) return `${pathOf(token.target)}#${token.displayName}`;
    return stack ? JSON.stringify(stack.resolve(token)) : value;
  });
  return { value, tokens };
}

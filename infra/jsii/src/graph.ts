// The resources of one template, and what CloudFormation deletes before what.
import type { CfnResource, Stack } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import * as cdk from './cdk';
import { conditionalDependencies, preflightType, teardownType } from './generated/tables';

/** One resource of a template. A nested stack is one node. */
export class Node {
  readonly id: string;
  /** The resource and, if that is a nested stack, everything inside. */
  readonly contents: CfnResource[] = [];
  /** What CloudFormation deletes only after this. */
  readonly needs = new Set<Node>();

  constructor(readonly resource: CfnResource) {
    this.id = resource.stack.resolve(resource.logicalId);
  }

  get path(): string {
    return this.resource.node.path;
  }

  /** Whether the node is of one of these types, or is a nested stack with such a resource. */
  holds(...kinds: string[]): boolean {
    return this.contents.some((resource) => cdk.isKind(resource, ...kinds));
  }

  /** This node and everything that outlives it. */
  reach(): Set<Node> {
    const seen = new Set<Node>([this]);
    for (const node of seen) for (const next of node.needs) seen.add(next);
    return seen;
  }

  /** Makes this node go before the other on a delete, unless that would close a cycle. It returns whether it does now. */
  dependOn(other: Node): boolean {
    if (other.reach().has(this)) return false;
    const { condition } = other.resource.cfnOptions;
    if (condition && condition !== this.resource.cfnOptions.condition) this.referIf(condition.logicalId, other);
    else cdk.addDependsOn(this.resource, other.resource);
    this.needs.add(other);
    return true;
  }

  /** Removes from this node's DependsOn the other node, and whatever needs it. */
  dropDependenciesOn(other: Node): void {
    const declared = cdk.dependsOn(this.resource);
    for (const needed of this.needs) {
      if (!declared.includes(needed.resource) || !needed.reach().has(other)) continue;
      cdk.removeDependsOn(this.resource, needed.resource);
      this.needs.delete(needed);
    }
  }

  /** A DependsOn that names a resource with another Condition is invalid. Only our own resources take a property that they do not know. */
  private referIf(condition: string, other: Node): void {
    const reference = { 'Fn::If': [condition, { Ref: other.id }, ''] };
    if (cdk.isKind(this.resource, teardownType, preflightType)) {
      this.resource.addPropertyOverride(`${conditionalDependencies}.${other.id}`, reference);
    } else {
      this.resource.addMetadata(conditionalDependencies + other.id, reference);
    }
  }
}

/** One template, and the node in it that is the teardown or holds it. */
export interface Level {
  readonly graph: Graph;
  readonly teardown: Node;
}

export class Graph {
  /** In the order of the construct tree. */
  readonly nodes: Node[];
  private readonly byResource: Map<CfnResource, Node>;

  /** Finds what CloudFormation will: DependsOn, Ref, Fn::GetAtt and Fn::Sub. */
  constructor(stack: Stack) {
    const resources = cdk.resourcesUnder(stack).filter(cdk.isSynthesized);
    this.nodes = resources.filter((resource) => resource.stack === stack).map((resource) => new Node(resource));
    this.byResource = new Map(this.nodes.map((node) => [node.resource, node]));
    for (const resource of resources) {
      for (const outer of cdk.withNestedStacks(resource)) this.byResource.get(outer)?.contents.push(resource);
    }
    const byId = new Map(this.nodes.map((node) => [node.id, node]));
    for (const { resource, needs } of this.nodes) {
      const ids = references([cdk.resolvedProperties(resource), stack.resolve(resource.cfnOptions.metadata)]);
      const targets = [...ids.map((id) => byId.get(id)), ...cdk.dependsOn(resource).map((r) => this.byResource.get(r))];
      for (const target of targets) if (target) needs.add(target);
    }
  }

  of(resource: CfnResource): Node {
    return this.byResource.get(resource) as Node;
  }

  /** The nodes that are a construct's resources, or are nested stacks with any of them. */
  holding(construct: IConstruct): Node[] {
    const resources = new Set(cdk.resourcesUnder(construct).flatMap(cdk.withNestedStacks));
    return this.nodes.filter((node) => resources.has(node.resource));
  }
}

/** The logical ids that a resolved value refers to. */
function references(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => {
    const first = Array.isArray(item) ? item[0] : item;
    const text = typeof first === 'string' ? first : '';
    if (key === 'Ref' || key === 'Fn::GetAtt') return [text.split('.')[0], ...references(item)];
    const variables = key === 'Fn::Sub' ? [...text.matchAll(/\$\{(\w+)[.}]/g)] : [];
    return [...variables.map(([, id]) => id), ...references(item)];
  });
}

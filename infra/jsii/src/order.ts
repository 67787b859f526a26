// Makes CloudFormation delete the teardown before everything else in its stack, except what has to go before it.
import type { CfnResource } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { InputError, isKind, propertiesOf, resourcesUnder, within, withNestedStacks } from './cdk';
import * as kinds from './generated/tables';
import { Graph, type Level, type Node } from './graph';
import { mayHoldStrays, orderManifests } from './manifests';
import type { Sweeper } from './sweep';
import { type Teardown, teardownsUnder } from './teardown';

/** Runs at synth, so that what was added after the construct counts too. */
export function order(t: Teardown, workerRole: IConstruct, sweep?: Sweeper): void {
  followClusterCondition(t);
  // A nested stack has to go before the rest of its parent, just as the teardown does in its own.
  const levels = withNestedStacks(t.resource).map((resource): Level => {
    const graph = new Graph(resource.stack);
    return { graph, teardown: graph.of(resource) };
  });
  const [{ graph, teardown }] = levels;
  const check = graph.of(t.preflight);
  const own = graph.holding(t.construct);
  // The cluster may name the worker's role, so a dependency of this whole construct on the cluster cannot hold for the role.
  for (const node of graph.holding(workerRole)) if (own.includes(node)) node.dropDependenciesOn(node);
  // The teardown follows the check, so properties that fail it are never those of a Delete.
  teardown.dependOn(check);
  for (const node of own) check.dependOn(node);
  for (const resource of t.access) check.dependOn(graph.of(resource));

  for (const trigger of t.triggers) {
    if (!levels.some((level) => orderTrigger(level, trigger))) {
      throw new InputError(
        `addInstallTrigger: ${trigger.node.path} holds no resource that can be created after the teardown`,
      );
    }
  }
  for (const level of levels) {
    orderObstacles(t, level);
    orderManifests(t, level);
  }
  sweep?.order(graph);
  for (const node of withoutOtherTeardowns(t, levels[0])) {
    if (node.holds(...kinds.networkKinds)) check.dependOn(node);
  }
  for (const level of levels) orderTheRest(t, level);
}

/** Creates the teardown only where its cluster is created. Elsewhere its references would be invalid. */
function followClusterCondition(t: Teardown): void {
  const condition = within(t.stack, t.cluster.resource)?.cfnOptions.condition;
  for (const resource of resourcesUnder(t.construct)) resource.cfnOptions.condition ??= condition;
}

/** Makes the trigger's resources depend on the teardown, but for what the teardown itself needs. It returns whether any does. */
function orderTrigger({ graph, teardown }: Level, trigger: IConstruct): boolean {
  return graph.holding(trigger).filter((node) => node.dependOn(teardown)).length > 0;
}

/** Makes CloudFormation delete, before the teardown, what would fail after it or would keep it from succeeding. */
function orderObstacles(t: Teardown, { graph, teardown }: Level): void {
  for (const node of graph.nodes) {
    const obstacle = node.contents.find(isObstacle);
    // A nested stack's own teardown orders what is in it.
    if (!obstacle || node.holds(kinds.teardownType)) continue;
    if (node.holds(...kinds.inClusterKinds)) {
      t.warn(
        'goesLate',
        `${obstacle.node.path} should be deleted before the teardown, but its nested stack also holds what releases ` +
          'may need, and goes after it. Move it out of that stack, or add a HelmTeardown there.',
      );
      continue;
    }
    if (preparesForCharts(graph, node) || node.dependOn(teardown)) continue;
    // The teardown refers to this group in order to empty it.
    if (isKind(node.resource, kinds.endpointGroupKind) && t.props.endpointGroupArn) continue;
    t.warn(
      'goesLate',
      `${node.path} should be deleted before the teardown, but the teardown depends on it. Remove that dependency.`,
    );
  }
}

/** Whether a resource holds a load balancer from outside the cluster, or patches an object that the teardown may delete. */
function isObstacle(resource: CfnResource): boolean {
  if (!isKind(resource, kinds.patchKind)) return isKind(resource, ...kinds.loadBalancerHolderKinds);
  const { ResourceName, ResourceNamespace } = propertiesOf(resource);
  const name = String(ResourceName).replace(/^.*[/ ]/, '');
  const madeByEKS = ResourceNamespace === 'kube-system' && kinds.eksObjectNames.includes(name);
  return !madeByEKS && name !== kinds.eksStorageClass;
}

/** Whether a node is a patch that follows no chart while something in the cluster follows it. Its object is then no chart's. */
function preparesForCharts(graph: Graph, patch: Node): boolean {
  if (!isKind(patch.resource, kinds.patchKind)) return false;
  if ([...patch.reach()].some((node) => node.holds(kinds.chartKind))) return false;
  return graph.nodes.some((node) => node.holds(...kinds.inClusterKinds) && node.reach().has(patch));
}

/** Makes the teardown depend on all that does not depend on it. */
function orderTheRest(t: Teardown, level: Level): void {
  for (const node of withoutOtherTeardowns(t, level)) {
    if (node === level.teardown || isKind(node.resource, ...kinds.unorderedKinds)) continue;
    if (!level.teardown.dependOn(node) && node.holds(...kinds.inClusterKinds) && !mayHoldStrays(t, node.resource)) {
      t.warn(
        'cycle',
        `${node.path} depends on the teardown, so CloudFormation deletes it first. No release may need it in order to go.`,
      );
    }
  }
}

/**
 * Leaves out the other teardowns of a template, their triggers, and what depends on either, so that teardowns run
 * side by side. The exception is a parent stack's teardown: one in a nested stack goes before it.
 */
function withoutOtherTeardowns(t: Teardown, { graph, teardown }: Level): Node[] {
  const { stack } = teardown.resource;
  const isParents = (other: Teardown): boolean => other.stack === stack && t.stack !== stack;
  // One that this teardown needs anyway, such as the nested stack that holds the cluster, is no reason to leave anything out.
  const ours = teardown.reach();
  const theirs = teardownsUnder(stack)
    .filter((other) => other !== t && !isParents(other))
    .flatMap((other) =>
      graph.holding(other.resource).flatMap((node) => {
        const needed = node.reach();
        return [node, ...other.triggers.flatMap((trigger) => graph.holding(trigger)).filter((n) => !needed.has(n))];
      }),
    )
    .filter((node) => !ours.has(node));
  if (theirs.length === 0) return graph.nodes;
  return graph.nodes.filter((node) => {
    const needed = node.reach();
    return !theirs.some((other) => needed.has(other));
  });
}

// Warns of what the order within a stack cannot put right.
import { Stack, Stage } from 'aws-cdk-lib';
import { isKind, outlives, resourcesUnder, topLevel, within } from './cdk';
import { ownCharts } from './charts';
import { knownToDiffer } from './cluster';
import { Scope } from './generated/props';
import { chartKind, inClusterKinds } from './generated/tables';
import { type Teardown, teardownsOf } from './teardown';

export function warnOfTheUnseen(t: Teardown): void {
  if (t.scope === Scope.DECLARED && !t.declares && ownCharts(t).length === 0) {
    t.warn(
      'nothingDeclared',
      'The scope is "declared", no release is declared and this stack installs no chart, ' +
        'so the teardown will remove nothing. Set releases, chartList or scope.',
    );
  }
  if (!t.cluster.resource) {
    t.warn(
      'importedCluster',
      'The cluster is imported, so its controllers, nodes and network cannot be seen from here. They must outlive this stack.',
    );
  }
  const ours = topLevel(t.stack);
  if (t.stack.nested && t.scope === Scope.DECLARED && !t.declares) warnOfChartsAround(t, ours);
  for (const other of Stage.of(t.stack)?.node.findAll().filter(Stack.isStack) ?? []) {
    // A cluster of the same name in another account or region is another cluster.
    if (other.nested || other === ours || knownToDiffer(other, ours)) continue;
    const advice = adviseOn(t, ours, other);
    if (advice) t.warn('otherStacks', `Stack ${other.node.path} ${advice}`);
  }
}

/** Warns if a nested teardown's top-level stack has a chart that no teardown covers. That chart goes later, and may need what goes now. */
function warnOfChartsAround(t: Teardown, root: Stack): void {
  const uncovered = resourcesUnder(root)
    .filter((resource) => isKind(resource, chartKind) && t.cluster.isTargetOf(resource))
    .find((chart) => !teardownsOf(chart, root).some((other) => within(other.stack, chart)));
  if (!uncovered) return;
  t.warn(
    'otherStacks',
    `${uncovered.node.path} is a chart outside this nested stack, and no teardown waits for its objects to go. ` +
      `Move the HelmTeardown to stack ${root.node.path}, where it covers every nested stack too.`,
  );
}

/** Says what to do if another stack adds to the cluster and has no teardown. The advice never makes a cycle of stacks. */
function adviseOn(t: Teardown, ours: Stack, other: Stack): string | undefined {
  const added = resourcesUnder(other)
    .filter((r) => isKind(r, ...inClusterKinds) && t.cluster.isTargetOf(r))
    .filter((r) => teardownsOf(r, other).length === 0);
  if (added.length === 0) return undefined;
  const goesLater = outlives(other, ours);
  if (goesLater && t.scope === Scope.ALL) return undefined; // this teardown removes that stack's releases too
  if (added.some((resource) => isKind(resource, chartKind))) {
    return (
      'installs charts on the cluster and has no teardown, so nothing waits for their objects to go. ' +
      'Add a HelmTeardown to it, and make each stack depend on those whose controllers it uses.'
    );
  }
  if (outlives(ours, other)) {
    return (
      'adds to the cluster, has no teardown and is deleted before this one. If a release needs something of it ' +
      'in order to go, add a HelmTeardown to that stack and declare the release there.'
    );
  }
  if (goesLater) return undefined;
  return (
    'adds to the cluster, has no teardown and can be deleted before this one. If a release needs something of it ' +
    'in order to go, make this stack depend on it.'
  );
}

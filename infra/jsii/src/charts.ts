// The releases of a stack's own charts, which a teardown that declares nothing removes.
import type { CfnResource } from 'aws-cdk-lib';
import { dependsOn, isKind, isRetained, propertiesOf, resourcesUnder, withNestedStacks } from './cdk';
import { type Entry, encode, idOf } from './chartlist/entry';
import { Scope } from './generated/props';
import { chartKind, teardownType } from './generated/tables';
import { type Teardown, teardownsOf } from './teardown';

/** The Releases property. It is undefined if the stack has no chart, or if the scope is all. */
export function defaultReleases(t: Teardown): string | undefined {
  const charts = t.scope === Scope.ALL ? [] : ownCharts(t);
  if (charts.length === 0) return undefined;
  // Every entry has needs, because the order in which charts were written says nothing about their releases.
  const entries = charts.map((chart) => {
    const earlier = createdBefore(chart, charts);
    const needed = charts.filter((other) => withNestedStacks(other).some((resource) => earlier.has(resource)));
    return { ...releaseOf(chart), needs: needed.map((other) => idOf(releaseOf(other))) };
  });
  return encode(entries);
}

/** The charts on the cluster that CloudFormation would uninstall with this stack, one for each release. */
export function ownCharts(t: Teardown): CfnResource[] {
  const byRelease = new Map<string, CfnResource>();
  for (const resource of resourcesUnder(t.stack)) {
    if (!isKind(resource, chartKind) || !t.cluster.isTargetOf(resource) || !answersFor(t, resource)) continue;
    const id = idOf(releaseOf(resource));
    if (!byRelease.has(id)) byRelease.set(id, resource);
  }
  return [...byRelease.values()];
}

/**
 * Whether a chart is sure to be installed, and to be deleted with this stack, with no nearer teardown.
 * Where a chart's condition is false, a release of that name is someone else's.
 */
function answersFor(t: Teardown, chart: CfnResource): boolean {
  for (const resource of withNestedStacks(chart)) {
    if (isRetained(resource) || resource.cfnOptions.condition) return false;
    if (resource.stack === t.stack) return true;
    if (teardownsOf(chart, resource.stack).some((other) => other.stack === resource.stack)) return false;
  }
  return false;
}

function releaseOf(chart: CfnResource): Entry {
  const { Release, Namespace } = propertiesOf(chart);
  return { name: Release, namespace: Namespace };
}

/**
 * What a resource, or a nested stack around it, depends on. It does not look past another of the charts, which has
 * needs of its own, or past a teardown, which depends on nearly everything.
 */
function createdBefore(resource: CfnResource, charts: CfnResource[]): Set<CfnResource> {
  const needsOf = (r: CfnResource): CfnResource[] => dependsOn(r).filter((next) => !isKind(next, teardownType));
  const seen = new Set(withNestedStacks(resource).flatMap(needsOf));
  for (const earlier of seen) {
    if (!charts.includes(earlier)) for (const next of needsOf(earlier)) seen.add(next);
  }
  return seen;
}

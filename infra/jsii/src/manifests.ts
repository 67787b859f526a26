// The manifests over whose objects a teardown would refuse: those are in no release, and may need a chart's controller.
import type { CfnResource } from 'aws-cdk-lib';
import { isKind, type Json, propertiesOf, resolvedProperties } from './cdk';
import { Scope, Strays } from './generated/props';
import * as tables from './generated/tables';
import type { Level, Node } from './graph';
import type { Teardown } from './teardown';

/** Makes CloudFormation delete such manifests before the teardown. */
export function orderManifests(t: Teardown, { graph, teardown }: Level): void {
  for (const node of graph.nodes) {
    const manifest = node.contents.find((resource) => mayHoldStrays(t, resource));
    if (!manifest || node.holds(tables.teardownType)) continue;
    const earlier = node.reach();
    if (earlier.has(teardown) || ![...earlier].some((other) => other.holds(tables.chartKind))) continue;
    // To go first it must be created last, so nothing but another manifest may need it. A chart that waits for its pods
    // may need it without saying so, as it does a NodePool or an ExternalSecret.
    const needsIt = (other: Node): boolean => {
      if (isKind(other.resource, tables.manifestKind) || !other.holds(...tables.inClusterKinds)) return false;
      return other.reach().has(node) || (!earlier.has(other) && other.contents.some(waitsForPods));
    };
    const user = graph.nodes.find(needsIt);
    if (user) {
      t.warn(
        'goesLate',
        `${manifest.node.path} is deleted after the teardown, because ${user.path} may need it. If its objects need the ` +
          "controller of one of this stack's releases, the teardown will refuse. Set strays to delete, or move the " +
          'manifest to a stack that depends on this one.',
      );
    } else if (!node.dependOn(teardown)) {
      t.warn(
        'goesLate',
        `${node.path} should be deleted before the teardown, but the teardown depends on it. Remove that dependency.`,
      );
    }
  }
}

/** Whether a resource is a manifest with an object that can need a controller, which the teardown would not delete. */
export function mayHoldStrays(t: Teardown, resource: CfnResource): boolean {
  const blocks = t.props.strays ? t.props.strays === Strays.BLOCK : t.scope === Scope.DECLARED;
  if (!blocks || !isKind(resource, tables.manifestKind) || !t.cluster.isTargetOf(resource)) return false;
  const manifest = literalText(resolvedProperties(resource).Manifest);
  const groups = [...manifest.matchAll(new RegExp(tables.apiGroup, 'g'))].map(([, group]) => group);
  return tables.loadBalancerObject.test(manifest) || groups.some((group) => !tables.builtInGroup.test(group));
}

/** A resolved string, without the parts that only a deploy can fill in. */
function literalText(value?: Json | string): string {
  if (typeof value === 'string') return value;
  const parts = value?.['Fn::Join']?.[1];
  return Array.isArray(parts) ? parts.map(literalText).join('') : '';
}

function waitsForPods(resource: CfnResource): boolean {
  if (!isKind(resource, tables.chartKind)) return false;
  const { Wait, Atomic } = propertiesOf(resource);
  return Wait === true || Atomic === true;
}

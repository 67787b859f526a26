// The sweep: a second custom resource, which clears the VPC once the cluster has gone.
import { type CfnResource, ResolutionTypeHint, Token } from 'aws-cdk-lib';
import * as cdk from './cdk';
import { Leftovers, Sweep } from './generated/props';
import { instanceProfileKind, nodeTrust, roleKind, sweptKinds, vpcKind } from './generated/tables';
import type { Graph, Node } from './graph';
import { choiceOf, isToken } from './properties';
import type { Teardown } from './teardown';

/** Adds nothing unless this stack creates the cluster, since only then can anything follow the cluster's deletion. */
export function addSweep(t: Teardown): Sweeper | undefined {
  const chosen = choiceOf(t.props.sweep);
  if (chosen === Sweep.OFF) return undefined;
  const cluster = cdk.within(t.stack, t.cluster.resource);
  if (cluster) return new Sweeper(t, cluster, chosen);
  if (chosen) {
    t.warn(
      'noSweep',
      'sweep has no effect, because this stack does not create the cluster. Add a HelmTeardown to the stack that does.',
    );
  }
  return undefined;
}

export class Sweeper {
  private readonly vpcId?: string;
  /** Set at synth if the cluster cannot be made to go first. */
  private unordered = false;

  /** `cluster` is the cluster's resource, or the nested stack that holds it. */
  constructor(
    private readonly t: Teardown,
    private readonly cluster: CfnResource,
    private readonly chosen?: string,
  ) {
    this.vpcId = t.cluster.vpcId ?? t.props.vpc?.vpcId;
    if (chosen === Sweep.DELETE && !this.vpcId) {
      throw new cdk.InputError(
        "property sweep: the cluster's VPC is not known, and the sweep may delete only there. Set the property vpc",
      );
    }
    t.resources.enable('sweep', {
      SweepMode: cdk.lazy(() => this.mode),
      SweepVpcId: this.vpcId,
      SweepVpcGoes: cdk.lazy(() => String(this.vpcGoes)),
      // This is text, not a reference.
      ClusterLogicalId: cluster === t.cluster.resource ? cluster.logicalId : undefined,
    });
  }

  /** Whether deleting the stack deletes the cluster's VPC. */
  private get vpcGoes(): boolean {
    const { stack } = this.t;
    const isClusters = (vpc: CfnResource): boolean =>
      this.vpcId === vpc.ref || this.vpcId === Token.asString(vpc.getAtt('VpcId', ResolutionTypeHint.STRING));
    return cdk.resourcesUnder(stack).some((r) => cdk.isKind(r, vpcKind) && isClusters(r) && cdk.goesWith(r, stack));
  }

  /** A removal policy can still be applied after the construct is made, so this is final only at synth. */
  private get mode(): string {
    const { cluster, props, stack } = this.t;
    if (this.unordered) return Sweep.OFF;
    if (this.chosen) return this.chosen;
    if ((choiceOf(props.leftovers) ?? Leftovers.DELETE) !== Leftovers.DELETE) return Sweep.REPORT;
    return cluster.goesWith(stack) && this.vpcGoes ? Sweep.DELETE : Sweep.REPORT;
  }

  /** Makes CloudFormation delete the sweep after the cluster, and before the network and the nodes' roles. */
  order(graph: Graph): void {
    const sweep = graph.of(this.t.resources.get('AfterCluster/Default'));
    const cluster = graph.of(this.cluster);
    // A dependency of this whole construct on the cluster cannot hold for the sweep and what it uses.
    const needed = sweep.reach();
    for (const node of graph.holding(this.t.construct)) if (needed.has(node)) node.dropDependenciesOn(cluster);
    if (!cluster.dependOn(sweep)) {
      this.unordered = true;
      this.t.warn(
        'noSweep',
        'The sweep is off, because it needs something that cannot outlive the cluster: the VPC or the logEncryptionKey. ' +
          'What the cluster leaves behind may keep the VPC from being deleted.',
      );
      return;
    }
    for (const node of graph.nodes) if (node.holds(...sweptKinds)) sweep.dependOn(node);
    nameWhatGoesLater(sweep, 'Roles', graph.nodes.filter(isNodeRole));
    const profiles = graph.nodes.filter((node) => cdk.isKind(node.resource, instanceProfileKind));
    nameWhatGoesLater(sweep, 'InstanceProfiles', profiles);
    this.grantDeletes();
  }

  private grantDeletes(): void {
    const { mode, t } = this;
    if (!this.vpcId || (mode !== Sweep.DELETE && !isToken(mode))) return;
    t.resources.enable('sweepDeletes');
    if (this.vpcGoes) t.resources.enable('sweepDeletesWithTheVpc');
    t.resources.build();
  }
}

/** Lists in a property those of the nodes that can go after the sweep. A Ref to a resource with a Condition is invalid. */
function nameWhatGoesLater(sweep: Node, property: string, nodes: Node[]): void {
  const later = nodes.filter((node) => !node.resource.cfnOptions.condition && sweep.dependOn(node));
  const names = later.map((node) => node.resource.ref);
  if (names.length > 0) sweep.resource.addPropertyOverride(property, names);
}

/** A role that is retained is blocked by nothing, so it does not count. */
function isNodeRole({ resource }: Node): boolean {
  if (!cdk.isKind(resource, roleKind) || cdk.isRetained(resource)) return false;
  return JSON.stringify(cdk.resolvedProperties(resource).assumeRolePolicyDocument ?? {}).includes(nodeTrust);
}

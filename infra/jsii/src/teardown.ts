import { Annotations, type CfnResource, Stack } from 'aws-cdk-lib';
import type { Construct, IConstruct } from 'constructs';
import { Cluster } from './cluster';
import { architectureOf, codeFor } from './code';
import { type HelmTeardownProps, Scope } from './generated/props';
import { checkNames, type Properties, resolveProperties } from './properties';
import { Resources } from './resources';

const teardowns = new WeakMap<IConstruct, Teardown>();

/** The teardowns in a stack and its nested stacks. */
export const teardownsUnder = (stack: Stack): Teardown[] => stack.node.findAll().flatMap((c) => teardowns.get(c) ?? []);

/** Those of the teardowns in a stack and its nested stacks whose cluster a resource names. */
export const teardownsOf = (resource: CfnResource, stack: Stack): Teardown[] =>
  teardownsUnder(stack).filter((t) => t.cluster.isTargetOf(resource));

/** The state of one HelmTeardown, which the parts of this package share and its users do not see. */
export class Teardown {
  readonly stack: Stack;
  readonly cluster: Cluster;
  readonly properties: Properties;
  readonly resources: Resources;
  readonly triggers: IConstruct[] = [];
  /** What outside this construct lets the worker into the cluster. */
  readonly access: CfnResource[] = [];

  constructor(
    readonly construct: Construct,
    readonly props: HelmTeardownProps,
  ) {
    checkNames(props);
    this.stack = Stack.of(construct);
    this.cluster = new Cluster(construct, props.cluster);
    this.properties = resolveProperties(this.stack, this.cluster.name, props, (text) => this.warn('chartList', text));
    this.resources = new Resources(construct, {
      values: { ...this.properties, Architecture: architectureOf(props) },
      code: codeFor(construct, props),
      builders: {},
    });
  }

  /** Makes this teardown known to the others, once it is whole. */
  register(): void {
    teardowns.set(this.construct, this);
  }

  get resource(): CfnResource {
    return this.resources.get('Resource/Default');
  }

  get preflight(): CfnResource {
    return this.resources.get('Preflight/Default');
  }

  /** A removal policy can still be applied after the construct is made, so this is final only at synth. */
  get scope(): Scope {
    return this.props.scope || (this.cluster.goesWith(this.stack) ? Scope.ALL : Scope.DECLARED);
  }

  /** Whether the user said which releases are this stack's. An empty chart list says so too. */
  get declares(): boolean {
    return Boolean(this.props.releases?.length || this.props.chartList);
  }

  warn(id: string, message: string): void {
    Annotations.of(this.construct).addWarningV2(`helm-teardown:${id}`, message);
  }
}

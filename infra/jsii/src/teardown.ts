// Tells the blueprint about the app, and puts what it returns into the construct tree.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Annotations, Stack } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct, IConstruct } from 'constructs';
import { type Checked, type Drawing, Stage, type Warning, WORKER_PATH } from './blueprint';
import { type Json, onceTheAppIsBuilt, topLevel } from './cdk';
import { Cluster } from './cluster';
import { apply } from './edits';
import type { HelmTeardownProps } from './generated/props';
import { describeNetwork, describeRole, isMutable, plainProps } from './input';
import { Parts } from './parts';
import { readTree } from './tree';
import { ASSETS, call } from './wasm';

const teardowns = new WeakMap<IConstruct, Teardown>();

/** The state of one HelmTeardown, which the parts of this package share and its users do not see. */
export class Teardown {
  readonly stack: Stack;
  readonly cluster: Cluster;
  readonly parts: Parts;
  readonly fence: string;
  readonly kubectlRole?: iam.IRole;
  readonly triggers: string[] = [];
  readonly installers: Json[] = [];
  private readonly givenRole?: iam.IRole;
  private readonly input: Json;
  private readonly edited = new Set<string>();

  constructor(
    private readonly construct: Construct,
    readonly props: HelmTeardownProps,
  ) {
    this.stack = Stack.of(construct);
    this.cluster = new Cluster(props.cluster);
    this.parts = new Parts(construct);
    const { stackName: name, partition, account, region } = this.stack;
    const env = { name, rootName: topLevel(this.stack).stackName, partition, account, region };
    const given = plainProps(props);
    this.input = { ...this.asPeer(false), address: construct.node.addr, camelCase: true, env, props: given };
    const checked = this.ask<Checked>({});
    given.chartListContent = undefined; // the checked properties hold what was read
    this.fence = checked.fence;

    const created = checked.borrowRoles ? this.cluster.created : undefined;
    this.givenRole = created?.kubectlLambdaRole ?? props.workerRole;
    this.kubectlRole = created?.kubectlRole ?? props.kubectlRole;
    const vpc = props.vpc ?? (checked.inVpc ? this.cluster.vpc(construct) : undefined);
    const { network, routes } = describeNetwork(props, this.cluster, vpc);
    Object.assign(this.input, {
      properties: checked.properties,
      functions: this.addCode('Code', this.functionsZip(checked)),
      framework: this.addCode('FrameworkCode', join(ASSETS, 'framework.zip')),
      workerRole: this.givenRole && { ...describeRole(this.givenRole), mutable: isMutable(construct, this.givenRole) },
      kubectlRole: describeRole(this.kubectlRole),
      installers: this.installers,
      network,
    });

    teardowns.set(construct, this);
    this.draw(Stage.CONSTRUCTING);
    this.parts.at(WORKER_PATH).node.addDependency(this.workerRole, ...routes);
    onceTheAppIsBuilt(construct, () => this.draw(Stage.BUILT));
    // A validation runs after every aspect, and once CDK has resolved references and dependencies.
    construct.node.addValidation({ validate: () => this.draw(Stage.RESOLVED) });
  }

  get workerRole(): iam.IRole {
    return this.givenRole ?? (this.parts.workerRole as iam.IRole);
  }

  /** Brings the app up to date with the blueprint, and returns the errors that fail the synth. */
  draw(stage: Stage): string[] {
    const resolved = stage === Stage.RESOLVED;
    const { tree, resources } = readTree(this.stack, resolved, (c) => teardowns.get(c)?.asPeer(resolved));
    const { parts, edits, errors } = this.ask<Drawing>({ stage, tree });
    for (const part of parts) this.parts.put(part);
    for (const edit of edits ?? []) {
      const key = JSON.stringify(edit);
      if (!this.edited.has(key)) apply(edit, this, resources);
      this.edited.add(key);
    }
    return errors ?? [];
  }

  private asPeer(resolved: boolean): Json {
    const cluster = this.cluster.describe(resolved ? this.stack : undefined);
    return { path: this.construct.node.path, stack: this.stack.node.path, cluster, triggers: this.triggers };
  }

  private ask<T extends { warnings: Warning[] | null }>(more: Json): T {
    const { result, error } = call<T>({ ...this.input, ...more });
    if (error) this.fail(error);
    for (const { id, text } of result.warnings ?? []) Annotations.of(this.construct).addWarningV2(id, text);
    return result;
  }

  private fail(message: string): never {
    throw new Error(`HelmTeardown ${this.construct.node.path}: ${message}`);
  }

  private functionsZip({ zip, architecture }: Checked): string {
    const path = resolve(this.props.lambdaZips || ASSETS, zip);
    if (existsSync(path)) return path;
    if (this.props.lambdaZips) this.fail(`property lambdaZips: there is no file ${path}`);
    this.fail(
      `property architecture: this package was built without the functions for ${architecture}. ` +
        'Choose the other architecture, or build the package without HOST_ONLY',
    );
  }

  private addCode(id: string, path: string): Json {
    const asset = new Asset(this.construct, id, { path });
    return { bucket: asset.s3BucketName, key: asset.s3ObjectKey };
  }
}

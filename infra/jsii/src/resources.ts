// Turns the data that is generated from the Go construct into CDK resources, at the same construct paths.
import { isDeepStrictEqual } from 'node:util';
import { Aws, type CfnDeletionPolicy, CfnResource, Fn, Stack, Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { type Json, lazy } from './cdk';
import generated from './generated/resources.json';
import type { Feature } from './generated/tables';

/** One resource of the data. Its values hold `${{Name}}` for an input and `${{verb path}}` for a part of the construct. */
interface Description {
  readonly type: string;
  readonly properties: Json;
  readonly dependsOn?: Record<string, true>;
  readonly deletionPolicy?: CfnDeletionPolicy;
  readonly updateReplacePolicy?: CfnDeletionPolicy;
  /** The cdk-nag findings that are accepted. */
  readonly accepted?: Record<string, { id: string; reason: string }>;
}

/** What the construct gives the data. */
export interface Inputs {
  /** By the name in a placeholder. A property whose whole value is an undefined input is left out. */
  readonly values: Json;
  /** The Code property of a function. */
  code(name: string): Json;
  /** Makes or updates the resource at a path, where CDK's own construct has to do that. */
  readonly builders: Record<string, (scope: Construct, properties: Json) => CfnResource>;
}

const PLACEHOLDER = /\$\{\{([^{}]+)\}\}/g;
/** A logical id is used only as a policy's name, which IAM limits. */
const MAX_POLICY_NAME = 128;
const ACKNOWLEDGED_RULES = 'aws:cdk:acknowledged-rules';

export class Resources {
  private readonly features = new Set<string>();
  private readonly built = new Map<string, { resource: CfnResource; description: Description }>();
  private descriptions: Record<string, Description> = {};

  constructor(
    private readonly root: Construct,
    readonly inputs: Inputs,
  ) {}

  /** Turns a feature on, with the inputs that it reads. It takes effect with the next build. */
  enable(feature: Feature, values: Json = {}): void {
    this.features.add(feature);
    Object.assign(this.inputs.values, values);
  }

  /** Creates the resources that are missing, and updates those that a newly enabled feature changes. */
  build(): void {
    const enabled = generated.features.filter(({ when }) => when.every((name) => this.features.has(name)));
    this.descriptions = enabled.reduce((all: Json, { patch }) => mergePatch(all, patch), generated.resources);
    for (const path of Object.keys(this.descriptions)) this.get(path);
    for (const [path, { dependsOn = {} }] of Object.entries(this.descriptions)) {
      this.get(path).node.addDependency(...Object.keys(dependsOn).map((other) => this.get(other)));
    }
  }

  /** The resource at a path below the construct. */
  get(path: string): CfnResource {
    const description = this.descriptions[path];
    const known = this.built.get(path);
    if (known && isDeepStrictEqual(known.description, description)) return known.resource;

    const builder = this.inputs.builders[path];
    let resource: CfnResource;
    if (builder) {
      resource = builder(this.scope(parentOf(parentOf(path))), this.render(description.properties));
    } else if (known) {
      resource = known.resource;
      this.update(resource, known.description.properties, description.properties);
    } else {
      resource = this.create(path, description);
    }
    this.built.set(path, { resource, description });
    acceptFindings(resource, description);
    return resource;
  }

  /** The construct at a path below the root. Those that are missing are made. */
  scope(path: string): Construct {
    if (path === '') return this.root;
    const parent = this.scope(parentOf(path));
    return parent.node.tryFindChild(idOf(path)) ?? new Construct(parent, idOf(path));
  }

  /** Fills in the placeholders and evaluates the functions in a value of the data. */
  render(value: unknown): Json[string] {
    if (typeof value === 'string') return this.substitute(value);
    if (Array.isArray(value)) return value.map((item) => this.render(item));
    if (!isObject(value)) return value;
    const entries = Object.entries(value);
    const [name, argument] = entries[0] ?? [];
    switch (name) {
      case '$list':
        return this.render(Object.values(argument));
      case '$code':
        return this.inputs.code(argument);
      case 'Fn::Join':
        return Fn.join(argument[0], this.render(argument[1]));
      case 'Fn::Select':
        return Fn.select(argument[0], this.render(argument[1]));
      case 'Fn::Split':
        return Fn.split(argument[0], this.render(argument[1]));
    }
    const rendered = entries.map(([key, item]) => [this.substitute(key), this.render(item)]);
    return Object.fromEntries(rendered.filter(([, item]) => item !== undefined));
  }

  private create(path: string, description: Description): CfnResource {
    // What it refers to is made first, as in Go. Ordering goes by the place in the construct tree.
    const properties = this.render(description.properties);
    const [scope, id] = [this.scope(parentOf(path)), idOf(path)];
    const [vendor, service, name] = description.type.split('::');
    // Tags, cdk-nag and other aspects know a resource by its class.
    const resource: CfnResource =
      vendor === 'AWS'
        ? new (require(`aws-cdk-lib/aws-${service.toLowerCase()}`)[`Cfn${name}`])(scope, id, properties)
        : new CfnResource(scope, id, { type: description.type, properties });
    resource.cfnOptions.deletionPolicy = description.deletionPolicy;
    resource.cfnOptions.updateReplacePolicy = description.updateReplacePolicy;
    return resource;
  }

  private update(resource: CfnResource, before: Json, after: Json): void {
    for (const [key, value] of Object.entries(after)) {
      if (isDeepStrictEqual(before[key], value)) continue;
      if (resource.cfnResourceType.startsWith('AWS::')) Object.assign(resource, { [key]: this.render(value) });
      else resource.addPropertyOverride(key, this.render(value));
    }
  }

  private substitute(text: string): Json[string] {
    const [first] = text.matchAll(PLACEHOLDER);
    if (first?.[0] === text) return this.lookUp(first[1]);
    return text.replace(PLACEHOLDER, (_, name: string) => String(this.lookUp(name)));
  }

  private lookUp(placeholder: string): unknown {
    const [verb, path = '', attribute] = placeholder.split(' ');
    const stack = Stack.of(this.root);
    switch (verb) {
      case 'ref':
        return this.get(path).ref;
      case 'attribute':
        return Token.asString(this.get(path).getAtt(attribute));
      case 'logicalId':
        return lazy(() => stack.resolve(this.get(path).logicalId).slice(-MAX_POLICY_NAME));
      case 'address':
        return this.scope(path).node.addr;
      case 'shortAddress':
        return this.root.node.addr.slice(0, 16);
      case 'path':
        return this.root.node.path;
      case 'AWS::Partition':
        return stack.partition;
      case 'AWS::Region':
        return stack.region;
      case 'AWS::AccountId':
        return stack.account;
      case 'AWS::StackId':
        return Aws.STACK_ID;
      case 'AWS::StackName':
        return Aws.STACK_NAME;
    }
    if (!(verb in this.inputs.values))
      throw new Error(`The generated resources need the input ${verb}, which is not set.`);
    return this.inputs.values[verb];
  }
}

/** Writes the metadata that cdk-nag 2 reads, and what Validations.acknowledge writes for cdk-nag 3 in a CDK that has it. */
function acceptFindings(resource: CfnResource, { accepted }: Description): void {
  if (!accepted) return;
  resource.addMetadata('cdk_nag', { rules_to_suppress: Object.values(accepted) });
  for (const { id, reason } of Object.values(accepted)) {
    resource.node.addMetadata(ACKNOWLEDGED_RULES, { [`Annotation::${id}`]: reason });
  }
}

/** Applies a JSON merge patch (RFC 7386), and changes neither argument. */
function mergePatch(target: Json | undefined, patch: Json): Json {
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = isObject(value) ? mergePatch(isObject(merged[key]) ? merged[key] : {}, value) : value;
  }
  return merged;
}

const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const parentOf = (path: string): string => path.split('/').slice(0, -1).join('/');
const idOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

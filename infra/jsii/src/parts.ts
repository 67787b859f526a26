// Turns the blueprint's parts into CDK resources.
import { isDeepStrictEqual } from 'node:util';
import { type CfnDeletionPolicy, CfnResource, Lazy, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { type Part, WORKER_ROLE_PATH } from './blueprint';
import { addDependsOn, type Json } from './cdk';

const ACKNOWLEDGED_RULES = 'aws:cdk:acknowledged-rules';

const hasClass = (part: Part): boolean => part.type.startsWith('AWS::');

export class Parts {
  /** Undefined if the worker runs as a role that the user gave. */
  workerRole?: iam.Role;
  /** The values are a part's properties, with tokens. */
  private readonly made = new Map<string, { part: Part; values: Json; resource: CfnResource }>();

  constructor(private readonly root: Construct) {}

  at(path: string): CfnResource {
    return this.made.get(path)?.resource as CfnResource;
  }

  /** Creates a part, or changes those of its properties that differ from the last drawing. So an aspect's changes to the others stay. */
  put(part: Part): void {
    const before = this.made.get(part.path);
    const changed = Object.entries(part.properties).filter(
      ([key, value]) => !isDeepStrictEqual(before?.part.properties[key], value),
    );
    const changes = this.render(Object.fromEntries(changed)) as Json;
    const values = Object.assign(before?.values ?? {}, changes);
    if (before && hasClass(part)) Object.assign(before.resource, changes);
    const resource = before?.resource ?? this.create(part, values);
    if (!isDeepStrictEqual(before?.part.accepted, part.accepted)) accept(resource, part.accepted);
    this.made.set(part.path, { part, values, resource });
  }

  private create(part: Part, values: Json): CfnResource {
    const ids = part.path.split('/');
    const id = ids.pop() as string;
    let resource: CfnResource;
    if (part.path === WORKER_ROLE_PATH) {
      const assumedBy = new iam.ServicePrincipal('lambda.amazonaws.com');
      this.workerRole = new iam.Role(this.scopeAt(ids.slice(0, 1)), ids[1], { assumedBy });
      resource = this.workerRole.node.defaultChild as CfnResource;
    } else if (hasClass(part)) {
      // Tags, cdk-nag and other aspects know a resource by its class.
      const [, service, name] = part.type.split('::');
      resource = new (require(`aws-cdk-lib/aws-${service.toLowerCase()}`)[`Cfn${name}`])(this.scopeAt(ids), id, values);
    } else {
      // The properties of a custom resource cannot be set afterwards.
      const lazies = Object.keys(values).map((key) => [key, Lazy.uncachedAny({ produce: () => values[key] })]);
      resource = new CfnResource(this.scopeAt(ids), id, { type: part.type, properties: Object.fromEntries(lazies) });
    }
    resource.cfnOptions.deletionPolicy = part.removal as CfnDeletionPolicy;
    resource.cfnOptions.updateReplacePolicy = part.removal as CfnDeletionPolicy;
    for (const path of part.dependsOn ?? []) addDependsOn(resource, this.at(path));
    return resource;
  }

  /** Makes the constructs that are missing on the way. */
  private scopeAt(ids: string[]): Construct {
    return ids.reduce((scope, id) => scope.node.tryFindChild(id) ?? new Construct(scope, id), this.root);
  }

  /** Turns each function in a value into a token. */
  private render(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.render(item));
    if (typeof value !== 'object' || value === null) return value ?? undefined;
    const members: Json = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.render(item)]));
    const [separator, pieces] = members['Fn::Join'] ?? [];
    if (separator === '' && Array.isArray(pieces)) return pieces.join('');
    if (members['Fn::Part']) {
      const [path, attribute] = members['Fn::Part'];
      return attribute === 'Ref' ? this.at(path).ref : Token.asString(this.at(path).getAtt(attribute));
    }
    return Object.keys(members).some((key) => /^(Ref$|Fn::)/.test(key)) ? Token.asString(members) : members;
  }
}

/** Writes the metadata that cdk-nag 2 reads, and what Validations.acknowledge writes for cdk-nag 3 in a CDK that has it. */
function accept(resource: CfnResource, findings: Part['accepted'] = []): void {
  resource.addMetadata('cdk_nag', { rules_to_suppress: findings });
  for (const { id, reason } of findings) {
    resource.node.addMetadata(ACKNOWLEDGED_RULES, { [`Annotation::${id}`]: reason });
  }
}

// The worker's role, and how it gets into the cluster.
import { CfnResource } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { atSynth, InputError, type Json, onceTheAppIsBuilt, resourcesUnder } from './cdk';
import { awsAuthID, placeholderID } from './generated/tables';
import type { Teardown } from './teardown';

export class Access {
  readonly workerRole: iam.IRole;
  private readonly givenRole?: iam.IRole;
  private readonly kubectlRole?: iam.IRole;
  private readonly granted = new Set<string>();
  private policy?: iam.Policy;

  constructor(private readonly t: Teardown) {
    [this.givenRole, this.kubectlRole] = [t.props.workerRole, t.props.kubectlRole];
    const created = t.cluster.awsAuthOnly;
    if (created && created.stack !== t.stack && !this.givenRole && !this.kubectlRole) {
      // The cluster's stack cannot name a role of this one without a cycle, so the worker gets in as CDK's kubectl function does.
      [this.givenRole, this.kubectlRole] = [created.kubectlLambdaRole, created.kubectlRole];
    }
    this.workerRole =
      this.givenRole ??
      new iam.Role(t.resources.scope('Worker'), 'Role', {
        assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'),
      });
    Object.assign(t.resources.inputs.values, {
      WorkerRoleArn: this.workerRole.roleArn,
      WorkerRoleName: this.workerRole.roleName,
    });
    if (this.givenRole) t.resources.enable('sharedWorkerRole');
    t.resources.inputs.builders['Worker/Policy/Resource'] = (scope, properties) => this.attachPolicy(scope, properties);
  }

  /** CDK's own Policy knows which roles must not be changed, such as one imported as immutable. */
  private attachPolicy(scope: Construct, properties: Json): CfnResource {
    if (!this.policy) {
      this.policy = new iam.Policy(scope, 'Policy', { policyName: this.givenRole && properties.policyName });
      this.workerRole.attachInlinePolicy(this.policy);
    }
    for (const statement of properties.policyDocument.Statement) {
      if (!this.granted.has(statement.Sid)) this.policy.addStatements(iam.PolicyStatement.fromJson(statement));
      this.granted.add(statement.Sid);
    }
    return this.policy.node.defaultChild as CfnResource;
  }

  grant(): void {
    const created = this.t.cluster.awsAuthOnly;
    if (this.kubectlRole) this.assume(this.kubectlRole);
    else if (this.givenRole) return;
    else if (created) this.grantWithoutAccessEntry(created);
    else this.addAccessEntry();
  }

  private addAccessEntry(): void {
    const { cluster, construct, resources } = this.t;
    resources.enable('accessEntry');
    // A CfnCluster's mode can still be set after this construct is made.
    atSynth(construct, () => {
      if (cluster.isRaw && cluster.takesNoAccessEntries) {
        throw new InputError(
          "property cluster: it takes no access entries. Set its accessConfig's authenticationMode to " +
            'API_AND_CONFIG_MAP, or pass a workerRole or a kubectlRole that administers it',
        );
      }
    });
  }

  /**
   * Maps the worker in aws-auth only if CDK manages that ConfigMap anyway. CDK overwrites all of it, so to begin
   * managing it would drop the nodes and users that EKS or an operator put there.
   */
  private grantWithoutAccessEntry(created: eks.Cluster): void {
    const mapWorker = (): boolean => {
      if (!created.node.tryFindChild(awsAuthID)) return false;
      created.awsAuth.addMastersRole(this.workerRole);
      this.t.access.push(...resourcesUnder(created.awsAuth));
      return true;
    };
    if (mapWorker()) return;
    // A node group that is added after this construct would make CDK manage it.
    onceTheAppIsBuilt(this.t.construct, () => {
      if (mapWorker()) return;
      this.assume(created.kubectlRole as iam.IRole);
      this.t.resources.build();
      addAwsAuthPlaceholder(created);
    });
  }

  /** Has the worker sign in to the cluster as another role. If this stack creates both roles, it adds the trust too. */
  private assume(role: iam.IRole): void {
    this.t.resources.enable('kubectlRole', { KubectlRoleArn: role.roleArn });
    if (!this.givenRole && iam.Role.isRole(role) && role.stack === this.t.stack) {
      role.assumeRolePolicy?.addStatements(
        new iam.PolicyStatement({ actions: ['sts:AssumeRole'], principals: [this.workerRole] }),
      );
    }
  }
}

/**
 * Gives the logical id of CDK's aws-auth manifest to a manifest that does nothing, as the Go construct does. If a stack
 * was deployed with that manifest, CloudFormation then lets go of the ConfigMap instead of deleting it.
 */
function addAwsAuthPlaceholder(created: eks.Cluster): void {
  if (created.node.tryFindChild(placeholderID)) return; // another teardown of this stack added it
  const manifest = new eks.KubernetesManifest(created, placeholderID, {
    cluster: created,
    overwrite: true,
    prune: false,
    manifest: [
      {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'helm-teardown-placeholder', namespace: 'kube-system' },
      },
    ],
  });
  // A stack may name its resources in its own way, so it is asked what it would call the manifest.
  const scope = [awsAuthID, 'manifest', 'Resource'].reduce(
    (parent: Construct, id) => new Construct(parent, id),
    created,
  );
  const logicalId = created.stack.getLogicalId(new CfnResource(scope, 'Default', { type: 'Custom::Probe' }));
  created.node.tryRemoveChild(awsAuthID);
  resourcesUnder(manifest)[0].overrideLogicalId(logicalId);
}

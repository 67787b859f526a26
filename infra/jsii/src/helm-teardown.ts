import { Duration, Stack } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct, type IConstruct } from 'constructs';
import { Stage, TEARDOWN_PATH } from './blueprint';
import { topLevel } from './cdk';
import type { HelmTeardownProps } from './generated/props';
import { Teardown } from './teardown';

/** Removes Helm releases when its stack is deleted, and fails the delete unless they were seen to go. */
export class HelmTeardown extends Construct {
  /** The error with which `fenceCheck` fails an install. */
  public static readonly FENCE_ERROR: string = 'HelmTeardownStarted';

  /** The role that acts on the cluster. */
  public readonly workerRole: iam.IRole;

  /** The name of the SSM parameter that exists once a teardown has begun, for installers that check it themselves. */
  public readonly fenceParameter: string;

  private readonly teardown: Teardown;

  public constructor(scope: Construct, id: string, props: HelmTeardownProps) {
    super(scope, id);
    this.teardown = new Teardown(this, { ...props });
    this.fenceParameter = this.teardown.fence;
    this.workerRole = this.teardown.workerRole;
    if (props.installStateMachine) this.addInstallStateMachine(props.installStateMachine);
  }

  /**
   * Does what the prop `installStateMachine` does, for a workflow that is made after this construct.
   *
   * A workflow that uses `fenceCheck` has to be. There can be only one.
   */
  public addInstallStateMachine(machine: sfn.IStateMachine): void {
    const express = (machine as sfn.StateMachine)?.stateMachineType === sfn.StateMachineType.EXPRESS;
    this.teardown.installers.push({ arn: machine?.stateMachineArn, express });
    this.teardown.draw(Stage.CONSTRUCTING);
  }

  /**
   * Makes whatever starts the install workflow during a deploy wait for the teardown to exist.
   *
   * Then a first deploy that fails after installs began still tears them down as it rolls back.
   */
  public addInstallTrigger(trigger: IConstruct): void {
    const { parts, stack, triggers } = this.teardown;
    const resource = parts.at(TEARDOWN_PATH);
    if (topLevel(Stack.of(trigger)) !== topLevel(stack)) {
      trigger.node.addDependency(resource);
      return;
    }
    triggers.push(trigger.node.path);
    // CDK names a nested template by its hash before the order is added, and does not upload a name again.
    if (stack.nested) resource.addMetadata(`InstallTrigger${triggers.length}`, trigger.node.path);
  }

  /**
   * A step for a JSONPath install workflow in this region, which fails with `FENCE_ERROR` once a teardown has begun.
   *
   * Otherwise it passes its input on unchanged. Put one before each task that changes the cluster: a stopped
   * execution can be redriven from the middle.
   */
  public fenceCheck(scope: Construct, id: string): sfn.Chain {
    // This module is slow to load, and few apps need it.
    const tasks: typeof import('aws-cdk-lib/aws-stepfunctions-tasks') = require('aws-cdk-lib/aws-stepfunctions-tasks');
    const read = new tasks.CallAwsService(scope, id, {
      service: 'ssm',
      action: 'getParameter',
      parameters: { Name: this.fenceParameter },
      iamResources: [this.teardown.stack.formatArn({ service: 'ssm', resource: `parameter${this.fenceParameter}` })],
    });
    const down = new sfn.Pass(scope, `${id}: down`);
    const up = new sfn.Fail(scope, `${id}: up`, {
      error: HelmTeardown.FENCE_ERROR,
      cause: "This stack's Helm teardown has begun, so nothing more may be installed.",
    });
    const notFound = ['Ssm.ParameterNotFoundException'];
    read.addRetry({ errors: notFound, maxAttempts: 0 });
    read.addRetry({ interval: Duration.seconds(1), maxAttempts: 4 });
    read.addCatch(down, { errors: notFound, resultPath: sfn.JsonPath.DISCARD });
    read.next(up);
    return sfn.Chain.custom(read, [down], down);
  }
}

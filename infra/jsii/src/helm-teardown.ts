import { Duration, Stack } from 'aws-cdk-lib';
import type * as iam from 'aws-cdk-lib/aws-iam';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct, type IConstruct } from 'constructs';
import { Access } from './access';
import { at, atSynth, InputError, topLevel } from './cdk';
import { checkStateMachine } from './checks';
import { chooseFeatures } from './features';
import type { HelmTeardownProps } from './generated/props';
import { FenceError } from './generated/tables';
import { placeWorker } from './network';
import { order } from './order';
import { checkDrainFits, isToken } from './properties';
import { warnOfTheUnseen } from './stacks';
import { addSweep } from './sweep';
import { Teardown } from './teardown';

/** Removes Helm releases when its stack is deleted, and fails the delete unless they were seen to go. */
export class HelmTeardown extends Construct {
  /** The error with which `fenceCheck` fails an install. */
  public static readonly FENCE_ERROR: string = FenceError;

  /** The role that acts on the cluster. */
  public readonly workerRole: iam.IRole;

  /** The name of the SSM parameter that exists once a teardown has begun, for installers that check it themselves. */
  public readonly fenceParameter: string;

  private readonly teardown: Teardown;
  private hasInstaller = false;

  public constructor(scope: Construct, id: string, props: HelmTeardownProps) {
    super(scope, id);
    const t = this.naming(() => new Teardown(this, { ...props }));
    this.teardown = t;
    this.fenceParameter = `/${t.properties.ProjectName}/addons/${t.properties.Region}/_teardown`;
    const sweep = this.naming(() => addSweep(t));
    this.workerRole = this.naming(() => addResources(t));
    if (props.installStateMachine) this.addInstallStateMachine(props.installStateMachine);
    t.register();
    atSynth(this, () => {
      warnOfTheUnseen(t);
      order(t, this.workerRole, sweep);
    });
  }

  /**
   * Does what the prop `installStateMachine` does, for a workflow that is made after this construct.
   *
   * A workflow that uses `fenceCheck` has to be. There can be only one.
   */
  public addInstallStateMachine(machine: sfn.IStateMachine): void {
    this.naming(() => at('property installStateMachine', () => this.checkInstaller(machine)));
    this.hasInstaller = true;
    this.teardown.resources.enable('installer', { InstallStateMachineArn: machine.stateMachineArn });
    this.teardown.resources.build();
  }

  /**
   * Makes whatever starts the install workflow during a deploy wait for the teardown to exist.
   *
   * Then a first deploy that fails after installs began still tears them down as it rolls back.
   */
  public addInstallTrigger(trigger: IConstruct): void {
    const { resource, stack, triggers } = this.teardown;
    if (topLevel(Stack.of(trigger)) !== topLevel(stack)) {
      trigger.node.addDependency(resource);
      return;
    }
    triggers.push(trigger);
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

  private checkInstaller(machine: sfn.IStateMachine): void {
    if (!machine) throw new InputError('is required');
    if (this.hasInstaller) throw new InputError('is already set');
    if ((machine as sfn.StateMachine).stateMachineType === sfn.StateMachineType.EXPRESS) {
      throw new InputError(
        'must be of type Standard: executions of an Express workflow can be neither listed nor stopped',
      );
    }
    if (!isToken(machine.stateMachineArn)) checkStateMachine(machine.stateMachineArn);
    checkDrainFits(this.teardown.properties);
  }

  /** Names this construct in an error about its props. */
  private naming<T>(run: () => T): T {
    return at(`HelmTeardown ${this.node.path}`, run);
  }
}

/** Adds every resource, and returns the worker's role. */
function addResources(t: Teardown): iam.IRole {
  chooseFeatures(t);
  const network = placeWorker(t);
  const access = new Access(t);
  access.grant();
  t.resources.build();
  t.resources.get('Worker/Function/Resource').node.addDependency(access.workerRole, ...network);
  return access.workerRole;
}

"""Turns on moto's Step Functions interpreter, and mends the places where it parts from the service."""

import copy
import functools
import threading
import time
import uuid
from datetime import UTC, datetime
from typing import Any

import boto3
from botocore.config import Config
from moto.core.config import default_user_config
from moto.stepfunctions import models
from moto.stepfunctions.parser.api import ExecutionStatus
from moto.stepfunctions.parser.asl.component.state.choice.comparison.comparison_func import ComparisonFuncValue
from moto.stepfunctions.parser.asl.component.state.choice.comparison.variable import NoSuchVariable
from moto.stepfunctions.parser.asl.component.state.exec.state_task import lambda_eval_utils
from moto.stepfunctions.parser.asl.component.state.exec.state_task.service import state_task_service_aws_sdk
from moto.stepfunctions.parser.asl.component.state.exec.state_task.state_task_lambda import StateTaskLambda
from moto.stepfunctions.parser.asl.parse.asl_parser import AmazonStateLanguageParser
from moto.stepfunctions.parser.backend.execution import BaseExecutionWorkerCommunication, Execution
from moto.stepfunctions.parser.models import StepFunctionsParserBackend, stepfunctions_parser_backends

from . import redrives, sessions
from .world import DOOR, LOCK, Json

# Every execution, also those of state machines that have since been deleted.
_executions: list[Execution] = []


def install() -> None:
    default_user_config["stepfunctions"]["execute_state_machine"] = True
    models.stepfunctions_backends = stepfunctions_parser_backends  # where CloudFormation puts its machines
    _mend_start()
    _mend_stop()
    _mend_missing_choice_paths()
    _mend_lambda_errors()
    redrives.install()
    lambda_eval_utils.boto_client_for = state_task_service_aws_sdk.boto_client_for = _client
    state_task_service_aws_sdk._SERVICE_ERROR_NAMES["ssm"] = "Ssm"

    # ANTLR's caches are shared between threads.
    AmazonStateLanguageParser.parse = staticmethod(_one_at_a_time(AmazonStateLanguageParser.parse))


def executions(machine_arn_part: str) -> list[Json]:
    return [
        {
            "StateMachine": execution.state_machine_arn,
            "Name": execution.name,
            "Status": execution.status,
            "Started": execution.start_date,
            "Stopped": execution.stop_date,
            "Input": execution.input_data,
            "Output": execution.output,
            "Error": execution.error,
            "Cause": execution.cause,
            "History": execution.to_history_output()["events"],
        }
        for execution in _executions
        if machine_arn_part in execution.state_machine_arn
    ]


def _mend_start() -> None:
    # A start copies the machine, and a deep copy would reach the threads of its earlier executions.
    models.StateMachine.__deepcopy__ = lambda machine, _: copy.copy(machine)
    start, details = StepFunctionsParserBackend.start_execution, Execution.get_start_execution_details

    def start_named(backend: StepFunctionsParserBackend, arn: str, name: str | None, payload: str) -> Execution:
        execution = start(backend, arn, name or str(uuid.uuid4()), payload)
        if execution not in _executions:
            _executions.append(execution)
        return execution

    def details_as_json(execution: Execution) -> Any:
        result = details(execution)
        result.start_time = execution.start_date.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return result

    StepFunctionsParserBackend.start_execution = start_named
    Execution.get_start_execution_details = details_as_json


def _mend_stop() -> None:
    """A stop closes the execution at once, and leaves its task running."""
    terminated = BaseExecutionWorkerCommunication.terminated

    def stop(execution: Execution, stop_date: datetime, error: str | None, cause: str | None) -> None:
        if execution.exec_status != ExecutionStatus.RUNNING:
            return
        execution.exec_status, execution.stop_date = ExecutionStatus.ABORTED, datetime.now(UTC)
        while execution.exec_worker.env is None:  # its thread is still parsing the definition
            time.sleep(0.01)
        execution.exec_worker.stop(stop_date=stop_date, error=error, cause=cause)

    def terminated_unless_stopped(communication: BaseExecutionWorkerCommunication) -> None:
        with LOCK:  # or a reader sees the status before the output
            execution = communication.execution
            replaced = execution.exec_worker._execution_communication is not communication  # by a redrive
            if execution.exec_status == ExecutionStatus.RUNNING and not replaced:
                terminated(communication)

    Execution.stop = stop
    BaseExecutionWorkerCommunication.terminated = terminated_unless_stopped


def _mend_missing_choice_paths() -> None:
    """Comparing a path that is not there is States.Runtime. moto takes the Default."""
    compare = ComparisonFuncValue._eval_body

    def compare_if_present(comparison: ComparisonFuncValue, env: Any) -> None:
        if isinstance(env.stack[-1], NoSuchVariable) and comparison.operator_type.name != "IsPresent":
            raise LookupError(f"States.Runtime: invalid path in a Choice: {env.stack[-1].path}")
        compare(comparison, env)

    ComparisonFuncValue._eval_body = compare_if_present


def _mend_lambda_errors() -> None:
    """A task that names its function by ARN fails with Lambda.<code>. moto says "Exception"."""
    from_error = StateTaskLambda._from_error

    def from_error_with_code(task: StateTaskLambda, env: Any, ex: Exception) -> Any:
        failure = from_error(task, env, ex)
        if response := getattr(ex, "response", None):
            name = "Lambda." + response["Error"]["Code"]
            failure.error_name = type(failure.error_name)(name)
            failure.event_details["lambdaFunctionFailedEventDetails"]["error"] = name
        return failure

    StateTaskLambda._from_error = from_error_with_code


def _one_at_a_time(function: Any) -> Any:
    lock = threading.Lock()

    def locked(*args: Any, **kwargs: Any) -> Any:
        with lock:
            return function(*args, **kwargs)

    return locked


def _client(region: str, service: str, state_credentials: Any) -> Any:
    with LOCK:
        return _client_of_role(region, service, state_credentials.role_arn)


@functools.cache
def _client_of_role(region: str, service: str, role: str) -> Any:
    session = sessions.of_role(role)
    return boto3.client(
        service,
        region_name=region,
        endpoint_url=DOOR,
        aws_access_key_id=session.key,
        aws_secret_access_key=session.secret,
        aws_session_token=session.token,
        config=Config(retries={"total_max_attempts": 1}, read_timeout=1000, max_pool_connections=100),
    )

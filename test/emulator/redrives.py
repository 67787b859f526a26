"""Adds RedriveExecution and the context object's RedriveCount, neither of which moto has.

A redrive resumes at the last top-level state that was entered, with that state's input. It differs from the
service in two ways: an interrupted Map runs all its iterations again, and the history begins anew.
"""

import json
from datetime import UTC, datetime
from typing import Any

from moto.core.responses import ActionResult
from moto.stepfunctions.exceptions import AWSError
from moto.stepfunctions.parser.api import ExecutionStatus
from moto.stepfunctions.parser.backend.execution import Execution
from moto.stepfunctions.parser.backend.execution_worker import ExecutionWorker
from moto.stepfunctions.responses import StepFunctionResponse


class NotRedrivableError(AWSError):
    TYPE = "ExecutionNotRedrivable"
    STATUS = 400


def install() -> None:
    environment = ExecutionWorker._get_evaluation_environment

    def with_count(worker: ExecutionWorker) -> Any:
        env = environment(worker)
        env.states.context_object.context_object_data["Execution"]["RedriveCount"] = getattr(worker, "redrives", 0)
        if hasattr(worker, "resume_with"):
            env.states.reset(worker.resume_with)
        return env

    ExecutionWorker._get_evaluation_environment = with_count
    StepFunctionResponse.redrive_execution = _redrive_execution


def _redrive_execution(response: StepFunctionResponse) -> ActionResult:
    execution: Execution = response.stepfunction_backend.describe_execution(response._get_param("executionArn"))
    if execution.exec_status in (ExecutionStatus.RUNNING, ExecutionStatus.SUCCEEDED):
        raise NotRedrivableError(f"Execution is {execution.status} and cannot be redriven")

    definition = json.loads(execution.state_machine.definition)
    entered = [event.get("stateEnteredEventDetails") for event in execution.to_history_output()["events"]]
    last = [details for details in entered if details and details["name"] in definition["States"]][-1]

    worker = execution._get_start_execution_worker()
    worker._evaluation_details.state_machine_details.definition = json.dumps(definition | {"StartAt": last["name"]})
    worker.resume_with = json.loads(last["input"])
    worker.redrives = getattr(execution.exec_worker, "redrives", 0) + 1
    execution.exec_worker, execution.exec_status = worker, ExecutionStatus.RUNNING
    execution.stop_date = execution.error = execution.cause = None
    worker.start()
    return ActionResult({"redriveDate": datetime.now(UTC)})

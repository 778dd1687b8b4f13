"""Ends a run between tasks. No further worker starts, and those at work are waited for."""

from collections.abc import Callable
from typing import Any

from ansible.executor.process.worker import WorkerProcess
from ansible.executor.task_queue_manager import TaskQueueManager
from ansible.playbook.handler import Handler
from ansible.plugins.strategy import StrategyBase

from finale_ansible import connections, events, supervisor
from finale_ansible.hooks import Recorder, wrap

Call = Callable[..., Any]


class Stop(BaseException):
    """No handler of Ansible's takes it for a failure."""


def install(recorder: Recorder) -> None:
    folder, last_task = connections.folder(), None

    def start_worker(start: Call, worker: Any) -> Any:
        nonlocal last_task
        is_next, last_task = worker._task._uuid != last_task, worker._task._uuid
        is_due = is_next and (folder / supervisor.STOP_WHEN_SAFE).exists() and is_safe(worker._task, recorder.iterator)
        if is_due or (folder / supervisor.STOP).exists():
            raise Stop
        return start(worker)

    def queue_task(queue: Call, strategy: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return queue(strategy, *args, **kwargs)
        except Stop:
            strategy._wait_on_pending_results(recorder.iterator)
            raise

    def run_play(run: Call, manager: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return run(manager, *args, **kwargs)
        except Stop:
            events.emit("stopped")
            return manager.RUN_FAILED_BREAK_PLAY

    wrap(WorkerProcess, "start", start_worker)
    wrap(StrategyBase, "_queue_task", queue_task)
    wrap(TaskQueueManager, "run", run_play)


def is_safe(task: Any, iterator: Any) -> bool:
    """The next apply would find a file in place, and so never notify the handler that this one has left out."""
    return not (isinstance(task, Handler) or any(it.handler_notifications for it in iterator.host_states.values()))

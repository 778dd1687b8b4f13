"""Spares Ansible work that it would repeat for every task."""

import gc
import multiprocessing.connection
import os
from collections.abc import Callable
from typing import Any

from ansible.executor.process.worker import WorkerProcess
from ansible.plugins.loader import filter_loader, test_loader
from ansible.plugins.strategy import StrategyBase

from finale_ansible.hooks import wrap

Call = Callable[..., Any]
SECONDS_BETWEEN_LOOKS = 0.05


def install() -> None:
    wrap(WorkerProcess, "start", start_worker)
    wrap(StrategyBase, "_queue_task", queue_task)
    # A collection in a fork would write to every object.
    os.register_at_fork(after_in_child=gc.freeze)


def start_worker(start: Call, worker: Any) -> Any:
    """Each worker would load all filters and all tests for one condition. A role that brings more clears them."""
    if worker._task.when:
        filter_loader.get("bool")
        test_loader.get("defined")
    return start(worker)


def queue_task(queue: Call, strategy: Any, *args: Any, **kwargs: Any) -> Any:
    """With more hosts than forks, Ansible would ask its workers ten thousand times a second whether one is free."""
    while all(worker and worker.is_alive() for worker in strategy._workers):
        multiprocessing.connection.wait([worker.sentinel for worker in strategy._workers], SECONDS_BETWEEN_LOOKS)
    return queue(strategy, *args, **kwargs)

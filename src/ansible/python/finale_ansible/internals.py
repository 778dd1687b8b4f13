"""Where ansible-core's private API differs between versions. With hooks.py, all that a new version can break."""

import os
import signal
from collections.abc import Callable, Mapping
from typing import Any

from ansible import template
from ansible.playbook.task_include import TaskInclude
from ansible.utils.unsafe_proxy import wrap_var

SECONDS_TO_STAT = 60
STAT = "ansible.builtin.stat"
WINDOWS_STAT = "ansible.windows.win_stat"


def fields_of(result: Any) -> Mapping[str, Any]:
    """Up to 2.20 a result is a dict."""
    fields: Mapping[str, Any] = result if isinstance(result, Mapping) else result.as_result_dict()
    return fields


def variables_of(executor: Any) -> Mapping[str, Any]:
    """The variables of the current loop item."""
    if hasattr(executor, "_job_vars"):
        variables: Mapping[str, Any] = executor._job_vars
    else:
        from ansible._internal._task import TaskContext

        variables = TaskContext.current().task_vars
    return variables


def ignore_failure(task: Any, result: Any) -> None:
    task.ignore_errors = True
    if not isinstance(result, Mapping):
        for part in (result, *(result.loop_results or ())):
            part.ignore_errors = True


def unpack(result: Any) -> tuple[Any, Any, Mapping[str, Any]]:
    """The task, host and fields of a callback's result. They are public from 2.19."""
    if hasattr(result, "task"):
        return result.task, result.host, result.result
    return result._task, result._host, result._result


def as_template(text: str) -> Any:
    """From 2.19 a text is a template only if it is marked as one. Before, it is unless it is marked as none."""
    return template.trust_as_template(text) if hasattr(template, "trust_as_template") else text


def is_template(value: object) -> bool:
    if hasattr(template, "is_trusted_as_template"):
        return bool(template.is_trusted_as_template(value))
    return isinstance(value, str) and not hasattr(value, "__UNSAFE__")


def is_vault(value: object) -> bool:
    """Whether it is a `!vault` value, which any use would open."""
    return type(value).__name__ in ("EncryptedString", "AnsibleVaultEncryptedUnicode")


def ciphertext(vault: Any) -> str:
    return os.fsdecode(vault._ciphertext)


def as_text(value: Any) -> Any:
    """From 2.19 what was loaded without trust is text already. Before, even a vault has to be opened for the mark."""
    if hasattr(template, "trust_as_template"):
        return value
    if isinstance(value, Mapping):
        return {wrap_var(key): as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return wrap_var(str(value) if is_vault(value) else value)


def explain(error: Exception) -> str:
    """An error and its place, but not the excerpt that Ansible prints: that could cut a secret past masking."""
    text = str(error).partition("The offending line appears to be")[0].strip() or type(error).__name__
    try:
        from ansible._internal._datatag._tags import Origin
    except ImportError:
        return text
    source = getattr(error, "obj", None)
    origin = source if isinstance(source, Origin) else Origin.get_tag(source)
    return f"{text} ({os.path.basename(str(origin))})" if origin else text


def line_and_column(error: BaseException | None) -> tuple[int, int]:
    """Where YAML's parser gave up, if that is behind an error. Otherwise zeros."""
    while error is not None:
        if mark := getattr(error, "problem_mark", None):
            return mark.line + 1, mark.column + 1
        error = error.__cause__ or error.__context__
    return 0, 0


def quote_nothing_from(names: set[str]) -> None:
    """From 2.19 Ansible cuts the lines that it shows beside an error, and masking knows only whole values."""
    try:
        from ansible._internal._errors._error_utils import SourceContext
    except ImportError:
        return
    quote = SourceContext.from_origin

    def from_origin(origin: Any) -> Any:
        # By name, since a credential is beside each playbook too.
        is_secret = os.path.basename(origin.path or "") in names
        return SourceContext.error("it is from a Secret", origin) if is_secret else quote(origin)

    SourceContext.from_origin = staticmethod(from_origin)


def is_missing(task: Any, execute: Callable[[], Any], path: str, is_on_windows: bool) -> bool:
    """Whether a file is surely not there, as seen with a task's own connection, delegation and `become`.

    The task's `become_user` may be among the things that are gone, and then root looks.
    """
    if is_on_windows:
        return stat(task, execute, path, task.become_user, WINDOWS_STAT) is False
    exists = stat(task, execute, path, task.become_user)
    if exists is None and task.become and task.become_user not in (None, "root") and os.path.isabs(path):
        exists = stat(task, execute, path, "root")
    return exists is False


def stat(task: Any, execute: Callable[[], Any], path: str, become_user: str | None, module: str = STAT) -> bool | None:
    """Turns the task into `stat` in a fork, which leaves the real task and its registered result as they were."""
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(SECONDS_TO_STAT)
            task.action = task._resolved_action = module
            task.args = {"path": wrap_var(path), "get_checksum": False}
            if module == STAT:
                task.args |= {"get_mime": False, "get_attributes": False}
            task.when = task.until = task.changed_when = task.failed_when = task.environment = []
            task.retries = task.async_val = 0
            task.check_mode, task._finalized = True, False
            task.become_user = become_user
            os._exit(0 if fields_of(execute())["stat"]["exists"] is False else 1)
        finally:
            os._exit(2)
    return {0: False, 1: True}.get(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def is_included(task: Any) -> bool:
    """Whether an `include_tasks` or an `include_role` has brought it in while the play ran."""
    while (task := task._parent) is not None:
        if isinstance(task, TaskInclude) and not task.statically_loaded:
            return True
    return False

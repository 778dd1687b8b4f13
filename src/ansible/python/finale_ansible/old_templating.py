"""What ansible-core does otherwise before 2.19, which rewrote templating. This goes when those versions do."""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.executor import task_executor
from ansible.parsing.yaml.dumper import AnsibleDumper

IS_IN_USE = hasattr(task_executor, "remove_omit")
STATE_FILTER = "| finale_state }}"


def final_arguments(task: Any, context: Any, templar: Any, variables: Mapping[str, Any]) -> Any:
    """The arguments as the module will get them. `module_defaults` and `omit`, a random token, are applied late."""
    action = task.resolved_action if context is None else context.resolved_fqcn
    groups = task._parent._play._action_groups
    args = task_executor.get_action_args_with_defaults(action, task.args, task.module_defaults, templar, groups)
    return task_executor.remove_omit(args, variables["omit"])


def look_up(original: Callable[[Any, str], Any], variables: Any, name: str) -> Any:
    value = original(variables, name)
    return Vars(value, variables._templar) if name == "vars" and isinstance(value, dict) else value


class Vars(dict[str, Any]):
    """`vars` gives values unrendered, so `vars.state` would be our template, and neither present nor absent."""

    def __init__(self, values: dict[str, Any], templar: Any) -> None:
        super().__init__(values)
        self._templar = templar

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        holds_state = name == "ansible_provider_meta" or (isinstance(value, str) and STATE_FILTER in value)
        return self._templar.template(value) if holds_state else value

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


if IS_IN_USE:
    AnsibleDumper.add_representer(Vars, AnsibleDumper.represent_dict)

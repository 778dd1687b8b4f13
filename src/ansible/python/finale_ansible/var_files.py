"""Has Ansible read each var file, names one that it cannot, and keeps a Secret's values from being templates."""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars

from finale_ansible import events, internals
from finale_ansible.hooks import wrap
from finale_ansible.request import VarFile

Call = Callable[..., Any]


def install(files: list[VarFile]) -> None:
    by_path = {file.path: file for file in files}

    def load(load_plainly: Call, loader: Any, file_name: str, *args: Any, **kwargs: Any) -> Any:
        if (file := by_path.get(file_name)) is None:
            return load_plainly(loader, file_name, *args, **kwargs)
        try:
            # Without the other arguments, nothing in it is trusted as a template.
            data = (
                load_plainly(loader, file_name) if file.is_secret else load_plainly(loader, file_name, *args, **kwargs)
            )
        except AnsibleError as error:
            problem = problem_with(file, error)
        else:
            if isinstance(data, Mapping) or data is None:
                return protect(data or {}) if file.is_secret else data or {}
            problem = "is not a mapping; write each variable as `name: value`"
        # Out here it has no cause, which Ansible would print.
        raise AnsibleError(f"{file.field} {problem}")

    def parse_sources(parse: Call, inventory: Any, *args: Any, **kwargs: Any) -> Any:
        # Or an inventory's plugin would be the first to read them, and take the blame.
        load_extra_vars(inventory._loader)
        return parse(inventory, *args, **kwargs)

    wrap(DataLoader, "load_from_file", load)
    wrap(InventoryManager, "parse_sources", parse_sources)


def problem_with(file: VarFile, error: Exception) -> str:
    said = internals.explain(error)
    if "vault secrets" in said:
        return f"cannot be opened: {said}"
    line, column = internals.line_and_column(error)
    where = f" at line {line}, column {column}" if line else ""
    # Even the parser's own words may quote the file.
    return f"is not valid YAML{where}" + ("; correct it there" if file.is_secret else f": {said}")


def protect(variables: Mapping[Any, Any]) -> Any:
    events.emit("secret_file", variables=to_mask(variables))
    return internals.as_text(variables)


def to_mask(value: object) -> object:
    """A vault is told of when it is opened. A number may be too large for JSON."""
    if isinstance(value, Mapping):
        return {key: to_mask(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [to_mask(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None or isinstance(value, bool) or internals.is_vault(value) else str(value)

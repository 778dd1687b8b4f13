"""Keeps the values of a var file from ever being evaluated as templates."""

import json
import sys
from pathlib import Path

import yaml

from finale_ansible.events import plain


def protect(path: Path) -> None:
    """Rewrites the file as JSON with every string marked. YAML's own `!unsafe` would turn "0123" into a number."""
    text = path.read_text(encoding="utf-8")
    try:
        # In Ansible's own order. The two differ on numbers such as 1e3.
        variables = json.loads(text)
    except ValueError:
        try:
            variables = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError):
            # The error itself quotes the file.
            sys.exit(f"varFiles[{path.name.removeprefix('vars-')}] is not YAML that Ansible can read; quote its values")
    path.write_text(json.dumps(as_text(plain(variables)), indent=1))


def as_text(value: object) -> object:
    if isinstance(value, dict):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_text(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) else value

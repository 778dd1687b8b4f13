"""Puts the probe into a module's payload, however that then travels."""

import base64
import dataclasses
import functools
import json
import secrets
import zlib
from pathlib import Path
from typing import Any

import finale_probe

MAIN_BLOCK = b"\nif __name__ == "
# Any Python can parse this. A warm interpreter has the probe already.
STUB = """
def _finale():
    try:
        import sys
        if sys.version_info >= (3, 8):
            if "finale_probe" not in sys.modules:
                loader = {{}}
                eval(compile({loader}, "<finale_probe>", "exec"), loader)
                loader["install"]({sources})
            import json
            __import__("finale_probe.{entry}", fromlist=["start"]).start(json.loads({fields}))
    except Exception:
        pass
_finale()
"""


@functools.cache
def package(*, has_undo: bool) -> dict[str, str]:
    """As literals, for the stub. Only the few payloads that need the undo carry it."""
    top = Path(finale_probe.__file__).parent
    paths = top.glob("**/*.py" if has_undo else "*.py")
    files = {".".join(path.relative_to(top.parent).with_suffix("").parts): path.read_bytes() for path in paths}
    loader = files.pop("finale_probe.loader").decode()
    sources = {
        name.removesuffix(".__init__"): base64.b64encode(zlib.compress(it)).decode() for name, it in files.items()
    }
    return {"loader": ascii(loader), "sources": ascii(sources)}


def new_marker() -> str:
    return f"<finale-{secrets.token_hex(8)}>"


def stub(entry: str, fields: dict[str, Any]) -> str:
    """Python that calls `start(fields)` in that file of the probe."""
    return STUB.format(entry=entry, fields=ascii(json.dumps(fields)), **package(has_undo=entry.startswith("undo.")))


def with_probe(configured: tuple[Any, ...], entry: str, fields: dict[str, Any]) -> tuple[Any, ...] | None:
    """What `_configure_module` has returned, with the probe in it. None for a module that is not in Python."""
    is_built = dataclasses.is_dataclass(configured[0])
    wrapper = configured[0].b_module_data if is_built else configured[2]
    head, main, tail = wrapper.rpartition(MAIN_BLOCK)
    if b"_ansiballz_main(" not in tail[:64] or not main:
        return None
    wrapper = head + stub(entry, fields).encode() + main + tail
    if is_built:
        return dataclasses.replace(configured[0], b_module_data=wrapper), *configured[1:]
    return *configured[:2], wrapper, *configured[3:]


def interpreter_of(configured: tuple[Any, ...]) -> str:
    shebang = configured[0].shebang if dataclasses.is_dataclass(configured[0]) else configured[1]  # type: ignore[union-attr]
    return str(shebang or "").removeprefix("#!")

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
# Any Python can parse this. A fork has the probe already.
STUB = """
def _finale():
    try:
        import sys
        if sys.version_info >= (3, 8):
            if "finale_probe" not in sys.modules:
                {loading}
            import json
            __import__("finale_probe.{entry}", fromlist=["start"]).start(json.loads({fields}))
    except Exception:
        pass
_finale()
"""
LOADING = 'loader = {{}}; eval(compile({loader}, "<finale_probe>", "exec"), loader); loader["install"]({sources})'
# Those of the probe that an entry needs, by its own.
FOLDERS = {"": (), "undo": ("undo",), "resident": ("undo", "resident")}


@functools.cache
def loading(*folders: str) -> str:
    """The line of the stub that has the probe. Only the few payloads that need the files of a folder carry them."""
    top = Path(finale_probe.__file__).parent
    paths = (path for folder in (".", *folders) for path in (top / folder).glob("*.py"))
    files = {".".join(path.relative_to(top.parent).with_suffix("").parts): path.read_bytes() for path in paths}
    loader = files.pop("finale_probe.loader").decode()
    sources = {
        name.removesuffix(".__init__"): base64.b64encode(zlib.compress(it)).decode() for name, it in files.items()
    }
    return LOADING.format(loader=ascii(loader), sources=ascii(sources))


def new_marker() -> str:
    return f"<finale-{secrets.token_hex(8)}>"


def stub(entry: str, fields: dict[str, Any]) -> str:
    """Python that calls `start(fields)` in that file of the probe."""
    folders = FOLDERS[entry.rpartition(".")[0]]
    return STUB.format(entry=entry, fields=ascii(json.dumps(fields)), loading=loading(*folders))


def without_sources(program: str) -> str:
    """For a resident, which has them."""
    return program.replace(loading(*FOLDERS["undo"] * ('"finale_probe.undo.' in program)), "pass", 1)


def imports_of(program: str) -> list[str]:
    """What is worth importing once for all such programs."""
    return ["finale_probe.watch", "finale_probe.children"] * (
        '\n            __import__("finale_probe.watch"' in program
    )


def with_probe(configured: tuple[Any, ...], entry: str, fields: dict[str, Any]) -> tuple[Any, ...] | None:
    """What `_configure_module` has returned, with the probe in it. None for a module that is not in Python."""
    head, main, tail = wrapper_of(configured).rpartition(MAIN_BLOCK)
    if b"_ansiballz_main(" not in tail[:64] or not main:
        return None
    wrapper = head + stub(entry, fields).encode() + main + tail
    if hasattr(configured[0], "b_module_data"):
        return dataclasses.replace(configured[0], b_module_data=wrapper), *configured[1:]
    return *configured[:2], wrapper, *configured[3:]


def wrapper_of(configured: tuple[Any, ...]) -> bytes:
    wrapper = configured[0].b_module_data if hasattr(configured[0], "b_module_data") else configured[2]
    return wrapper if isinstance(wrapper, bytes) else str(wrapper or "").encode()


def interpreter_of(configured: tuple[Any, ...]) -> str:
    shebang = configured[0].shebang if dataclasses.is_dataclass(configured[0]) else configured[1]  # type: ignore[union-attr]
    return str(shebang or "").removeprefix("#!")

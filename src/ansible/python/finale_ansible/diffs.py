"""The diffs of a plan. They go to the provider, which masks them, and are never printed."""

import difflib
import json
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import Any

from ansible.executor.task_queue_manager import TaskQueueManager

from finale_ansible import events, results
from finale_ansible.hooks import Recorder, wrap

# For one execution. It is cut between lines, so that no half of a secret is left.
SIZE_LIMIT = 64 * 1024
REASONS_FOR_NONE = {
    "dst_binary": "the file is binary",
    "src_binary": "the file is binary",
    "dst_larger": "the file is too large",
    "src_larger": "the file is too large",
}


def install(recorder: Recorder) -> None:
    def add(execution: results.Execution, described: Mapping[str, Any], result: Mapping[str, Any]) -> dict[str, str]:
        if described["outcome"] != "changed" or not result.get("diff"):
            return {}
        if "hidden" in described["flags"] or not execution.shows_diff:
            return {"diff": "(hidden by no_log or diff: false)\n"}
        return {"diff": text(events.plain(result["diff"]), str(described["file"] or ""))}

    def send_callback(send: Callable[..., Any], manager: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        return None if name == "v2_on_file_diff" else send(manager, name, *args, **kwargs)

    recorder.additions.append(add)
    wrap(TaskQueueManager, "send_callback", send_callback)


def text(diffs: object, file: str) -> str:
    parts = [it for it in (diffs if isinstance(diffs, list) else [diffs]) if isinstance(it, Mapping)]
    whole = [f"{line}\n" for part in parts for line in lines(part, file)]
    kept = [line for line, size in zip(whole, accumulate(map(len, whole)), strict=True) if size <= SIZE_LIMIT]
    return "".join(kept) + (f"({len(whole) - len(kept)} more lines)\n" if len(kept) < len(whole) else "")


def lines(diff: Mapping[str, Any], file: str) -> Iterator[str]:
    # The other header is often a temporary file's name.
    name = str(diff.get("before_header") or file)
    yield from dict.fromkeys(f"(no diff of {name}: {why})" for key, why in REASONS_FOR_NONE.items() if key in diff)
    if "before" in diff and "after" in diff:
        before, after = side(diff["before"]), side(diff["after"])
        yield from difflib.unified_diff(before, after, name, name, lineterm="")
        if before and before == after and diff["before"] != diff["after"]:
            yield f"(only the line endings of {name} differ)"
    yield from str(diff.get("prepared") or "").splitlines()


def side(value: object) -> list[str]:
    shown = value if isinstance(value, str) else json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
    return shown.splitlines() if value else []

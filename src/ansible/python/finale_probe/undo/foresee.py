"""What a removal of the teardown would really take, which its arguments do not tell. It changes nothing."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
import re
import sys
from typing import Any

from finale_probe import answer, packages, things, units
from finale_probe.brief import expand, resolve
from finale_probe.states import state_of
from finale_probe.undo import managers

MATCHES_LIMIT = 10_000


def start(fields: dict[str, Any]) -> None:
    """Answers in place of the module, which is only the carrier."""
    print("{}")
    answer.Trailer(fields["marker"]).send(foresee(fields))
    sys.exit()


def foresee(asked: dict[str, Any]) -> list[str]:
    """In the words of marks."""
    found, taken = [], []
    for kind, given in asked["paths"]:
        matches = itertools.islice(glob.iglob(expand(given)), MATCHES_LIMIT if asked["has_wildcards"] else 0)
        paths = [resolve(path) for path in (expand(given), *matches)]
        found += [f"{kind}:{things.written(path)}" for path in paths]
        taken += paths if kind == "within" else []
    for given, pattern in asked["lines"]:
        state, matcher = state_of(path := os.path.realpath(expand(given))), re.compile(pattern.encode())
        matched = filter(matcher.search, ((state and state.content) or b"").splitlines())
        found += [
            f"text:{things.written(path)}:{things.digest(it)}" for line in matched for it in things.lines_of(line)
        ]
    if asked["packages"]:
        with contextlib.suppress(OSError):
            manager = managers.Rpm() if packages.rpm_database() else managers.Dpkg()
            for name in manager.taken_with(asked["packages"]):
                found.append(f"package:{name}")
                taken += manager.paths(name)
    return found + [f"unit:{unit}" for unit in units.named_by(taken)]

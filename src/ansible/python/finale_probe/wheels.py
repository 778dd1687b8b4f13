"""The packages of pip, each of which is known by its `.dist-info` directory."""

from __future__ import annotations

import glob
import os
import re

from finale_probe.brief import Brief
from finale_probe.files import Change
from finale_probe.things import ALTERED, BY_PRODUCT, GONE, REQUESTED, SUSPECTED, Thing, thing

METADATA = re.compile(r"(.*/(?:site|dist)-packages)/([^/-]+)-[^/]*\.(dist|egg)-info$")
# From the top of a new directory, such as a virtualenv.
SITES = ("", "*-packages", "*/*-packages", "lib/python*/*-packages")
# Every new virtualenv has these.
SEEDS = {"pip", "setuptools", "wheel"}


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_in(site: str) -> set[str]:
    return {normal(found[2]) for name in os.listdir(site) if (found := METADATA.match(f"{site}/{name}"))}


def take_from(changes: dict[str, Change], brief: Brief) -> list[Thing]:
    """Takes out the paths that a package stands for."""
    metadata = {path: change for path, change in changes.items() if METADATA.match(path)}
    for path, change in changes.items():
        parent = changes.get(os.path.dirname(path))
        if change.before is None and not (parent and parent.before is None) and os.path.isdir(path):
            patterns = (os.path.join(glob.escape(path), site, "*.dist-info") for site in SITES)
            metadata.update((inner, change) for pattern in patterns for inner in glob.glob(pattern))
    matches = [(found, change) for path, change in metadata.items() if (found := METADATA.match(path))]
    earlier = {(found[1], normal(found[2])) for found, change in matches if change.before}
    words, things = set(map(normal, brief.words)), []
    for found, change in matches:
        site, name = found[1], normal(found[2])
        if not os.path.lexists(found[0]):
            is_gone = change.before and not (os.path.isdir(site) and name in installed_in(site))
            things += [thing("package", name, GONE, site)] if is_gone else []
            continue
        is_asked_for = name in words or (name not in SEEDS and os.path.exists(f"{found[0]}/REQUESTED"))
        if change.standing == SUSPECTED and name not in words:
            standing = SUSPECTED
        elif (site, name) in earlier:
            standing = ALTERED
        else:
            standing = REQUESTED if is_asked_for else BY_PRODUCT
        things.append(thing("package", name, standing, site))
    sites = tuple(f"{found[1]}/" for found, _ in matches)
    for path in [path for path in changes if path.startswith(sites)]:
        del changes[path]
    return things

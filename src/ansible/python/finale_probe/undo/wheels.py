"""The packages of pip. One goes by its own list of files, if they are as it brought them."""

from __future__ import annotations

import base64
import contextlib
import csv
import hashlib
import os
import re
from importlib import metadata

from finale_probe import wheels
from finale_probe.undo import places
from finale_probe.undo.item import DeclinedError, Item, spare, trying


def undo(items: list[Item]) -> None:
    for site in {item.part for item in items}:
        installed = {wheels.normal(it.metadata["Name"] or ""): it for it in metadata.distributions(path=[site])}
        going = {item.name: item for item in items if item.part == site}
        while needed := {
            need: name for name in installed.keys() - going.keys() for need in needs(installed[name]) if need in going
        }:
            for need, name in needed.items():
                spare(going.pop(need), f"package:{name} needs it")
        for name, item in going.items():
            with trying(item):
                remove(site, installed[name])


def needs(package: metadata.Distribution) -> set[str]:
    always = (line for line in package.requires or () if not re.search(r";.*\bextra\b", line))
    return {wheels.normal(re.split(r"[^\w.-]", line)[0]) for line in always}


def remove(site: str, package: metadata.Distribution) -> None:
    if (listed := package.read_text("RECORD")) is None:
        raise DeclinedError("it has no list of its files")
    hashes = {os.path.normpath(os.path.join(site, row[0])): row[1] for row in csv.reader(listed.splitlines()) if row}
    hashes = {path: it for path, it in hashes.items() if os.path.isfile(path)}
    if not all(is_as_listed(path, it) for path, it in hashes.items() if it and not path.endswith(".pyc")):
        raise DeclinedError("it has changed since")
    # The list goes last, for the next try.
    for path in sorted(
        hashes, key=lambda path: (".dist-info/" in path, path.endswith("/METADATA"), path.endswith("/RECORD"))
    ):
        with places.beside(path) as name:
            os.unlink(name)
    folders = {os.path.dirname(path) for path in hashes if path.startswith(f"{site}/")}
    for folder in sorted(folders - {site}, reverse=True):
        while folder != site and not os.path.islink(folder):
            with contextlib.suppress(OSError), places.beside(folder) as name:
                os.rmdir(name)
            folder = os.path.dirname(folder)


def is_as_listed(path: str, listed: str) -> bool:
    algorithm, _, expected = listed.partition("=")
    with open(path, "rb") as file:
        found = hashlib.new(algorithm, file.read())
    return expected in (base64.urlsafe_b64encode(found.digest()).decode().rstrip("="), found.hexdigest())

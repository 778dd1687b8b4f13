"""The host's filesystems. One that is served from elsewhere may never answer, so the probe keeps off it."""

from __future__ import annotations

import functools
import os
import re

LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "tmpfs", "overlay", "bcachefs"}
OF_OTHERS = re.compile(r"/(proc|sys|dev|run|snap|var/lib/(docker|kubelet|containerd|containers))(/|$)")


@functools.lru_cache(None)
def table() -> dict[str, bool]:
    """Whether each mount point has the host's own files."""
    try:
        with open("/proc/self/mounts", "rb") as file:
            rows = [line.split() for line in file]
    except OSError:
        return {}
    points = (os.fsdecode(re.sub(rb"\\(\d{3})", lambda it: bytes([int(it[1], 8)]), row[1])) for row in rows)
    return {point: row[2].decode() in LOCAL and not OF_OTHERS.match(point) for point, row in zip(points, rows)}


def own() -> list[str]:
    return [point for point, is_own in table().items() if is_own and os.path.isdir(point)]


def foreign() -> set[str]:
    return {point for point, is_own in table().items() if not is_own}

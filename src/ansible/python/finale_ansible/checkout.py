"""A commit as `git clone --recurse-submodules` gives it, LFS files included.

FOLDER/files is what each run gets a copy of. Its `.git` borrows the objects from FOLDER/objects-N, so that is small.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
SECONDS_BETWEEN_MEASUREMENTS = 0.2
# LFS files come in a step of their own, which names what it cannot fetch.
NO_LFS = ("-c", "filter.lfs.smudge=", "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false")


def make(url: str, commit: str, is_whole: bool, mebibytes: int, folder: str, destination: str) -> None:
    """`folder` will be moved to `destination`."""
    os.umask(0o022)
    git, files = Git(Path(folder), mebibytes), Path(folder, "files")
    # Of earlier commits, only the names of the files are fetched.
    git.run(Path(folder), "clone", "--quiet", "--no-checkout", "--no-local", "--filter=blob:none", "--", url, "files")
    if not git.succeeds(files, "cat-file", "-e", f"{commit}^{{commit}}"):
        git.run(files, "fetch", "--quiet", "origin", "+refs/*:refs/remotes/all/*")
    git.run(files, *NO_LFS, "checkout", "--quiet", "--force", "--detach", commit, "--")
    # Only a repository on this disk may lead to others on it.
    is_local = url.startswith(("/", "file://"))
    repositories = complete(git, files, is_local) if is_whole else [files]
    for number, repository in enumerate(repositories):
        remove_empty_submodules(git, repository)
        store = Path(git.run(repository, "rev-parse", "--absolute-git-dir").strip())
        shutil.rmtree(store / "lfs", ignore_errors=True)
        (store / "objects").rename(Path(folder, f"objects-{number}"))
        (store / "objects/info").mkdir(parents=True)
        (store / "objects/info/alternates").write_text(f"{destination}/objects-{number}\n")
    git.measure()


def complete(git: "Git", repository: Path, is_local: bool) -> list[Path]:
    """Fetches its LFS files and its submodules. Returns it with those, at any depth."""
    fetch_large_files(git, repository)
    found = [repository]
    for path in submodules(git, repository):
        options = [*NO_LFS, *(("-c", "protocol.file.allow=always") if is_local else ())]
        update = ["--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--", path]
        git.run(repository, *options, *update, what=f"submodule {git.shown(repository / path)}")
        # One with `update = none` stays out.
        if (repository / path / ".git").exists():
            found += complete(git, repository / path, is_local)
    return found


def submodules(git: "Git", repository: Path) -> list[str]:
    """Those that `.gitmodules` has a source for. A repository that was added by mistake has none."""
    if not (links := links_in(git, repository)):
        return []
    code, entries, _ = git.watch(repository, ("config", "--null", "--file", ".gitmodules", "--get-regexp", r"\.path$"))
    if code:
        return []
    listed = {entry.partition("\n")[2] for entry in entries.split("\0")}
    return [path for path in links if path in listed]


def links_in(git: "Git", repository: Path) -> list[str]:
    entries = git.run(repository, "ls-files", "--stage", "-z").split("\0")
    return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]


def remove_empty_submodules(git: "Git", repository: Path) -> None:
    """Ansible would take one for a role without tasks."""
    for path in links_in(git, repository):
        with contextlib.suppress(OSError):
            (repository / path).rmdir()


def fetch_large_files(git: "Git", repository: Path) -> None:
    names = git.run(repository, "ls-files", "-z", ":(attr:filter=lfs)").split("\0")
    if not (pointers := [repository / name for name in names if is_pointer(repository / name)]):
        return
    what = f"the LFS file {git.shown(pointers[0])}" + (f" and {len(pointers) - 1} more" if pointers[1:] else "")
    if not git.succeeds(repository, "lfs", "version"):
        sys.exit(f"cannot fetch {what}: install git-lfs on the provider's PATH")
    git.run(repository, "lfs", "install", "--local", "--skip-repo", "--force", what=what)
    git.run(repository, "lfs", "pull", what=what)
    # What `lfs.fetchexclude` leaves out is better missed than deployed as its pointer.
    for path in filter(is_pointer, pointers):
        path.unlink()


def is_pointer(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(LFS_POINTER)) == LFS_POINTER


class Git:
    """Runs git, and ends it once the folder has grown past the limit."""

    def __init__(self, folder: Path, mebibytes: int) -> None:
        self.folder, self.mebibytes = folder, mebibytes

    def run(self, repository: Path, *words: str, what: str = "") -> str:
        code, output, errors = self.watch(repository, words)
        if code:
            cause = " ".join(list(dict.fromkeys(filter(None, errors.splitlines())))[-6:])
            sys.exit(f"cannot fetch {what}: {cause}" if what else cause)
        return output

    def succeeds(self, repository: Path, *words: str) -> bool:
        return self.watch(repository, words)[0] == 0

    def watch(self, repository: Path, words: tuple[str, ...]) -> tuple[int, str, str]:
        # Not pipes, which an ssh that stays for further connections would keep open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            git = subprocess.Popen(
                ["git", *words], cwd=repository, stdout=output, stderr=errors, start_new_session=True
            )
            pause = SECONDS_BETWEEN_MEASUREMENTS
            while git.returncode is None:
                try:
                    git.wait(pause)
                except subprocess.TimeoutExpired:
                    started = time.monotonic()
                    self.measure(git.pid)
                    pause = max(SECONDS_BETWEEN_MEASUREMENTS, 4 * (time.monotonic() - started))
            output.seek(0)
            errors.seek(0)
            return git.returncode, os.fsdecode(output.read()), os.fsdecode(errors.read())

    def measure(self, group: int | None = None) -> None:
        size = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with contextlib.suppress(OSError):
                    size += os.lstat(os.path.join(folder, name)).st_size
        if size > self.mebibytes << 20:
            if group:
                os.killpg(group, signal.SIGKILL)
            sys.exit(
                f"the repository takes more than {self.mebibytes} MiB with its history, submodules and LFS files; "
                "move large files out of it, or raise the provider's --max-repository-size"
            )

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.folder / "files"))

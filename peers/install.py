"""Installs the peers, in a cache folder outside the repository."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("PEERS_CACHE") or USER_CACHE / "ruleplan-peers").resolve()


def call(*command: str | Path) -> None:
    """Runs a program, and keeps its output apart from the results."""
    subprocess.run(command, check=True, stdout=sys.stderr)


def pip_install(python: str | Path, *words: str | Path) -> None:
    call(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *words)


def cached(kind: str, key: str, build: Callable[[Path], None]) -> Path:
    """A folder named after `key`, filled once by `build`."""
    folder = CACHE / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        (folder / "done").touch()
    return folder


def restart_with(packages: list[str]) -> None:
    """Starts the running script again in an environment that has these packages, unless it is in one."""

    def build(folder: Path) -> None:
        call(sys.executable, "-m", "venv", folder)
        pip_install(folder / "bin/python", *packages)

    environment = cached("venv", " ".join(packages), build)
    if Path(sys.prefix) != environment:
        python = str(environment / "bin/python")
        os.execv(python, [python, *sys.argv])

"""Builds the wheel with maturin, and adds the `uniqpos` program to it.

Maturin packs either a module or a program. We want the real program beside the module, since one that
ran inside Python could not hold `--mem`. UNIQPOS_PROFILE names another profile of Cargo than `release`.
"""

import base64
import hashlib
import json
import os
import subprocess
import zipfile
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    build_editable,
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

PROFILE = os.environ.get("UNIQPOS_PROFILE", "release")
EXECUTABLE_FILE = 0o100755


def build_program() -> Path:
    command = ["cargo", "build", "--package", "uniqpos", "--bin", "uniqpos", "--profile", PROFILE]
    messages = subprocess.check_output([*command, "--message-format", "json-render-diagnostics"])
    made = [json.loads(line).get("executable") for line in messages.splitlines()]
    return Path(next(filter(None, made)))


def add_script(wheel: Path, program: Path) -> None:
    with zipfile.ZipFile(wheel) as old:
        members = [(info, old.read(info)) for info in old.infolist()]
    package, version = wheel.name.split("-")[:2]
    script = zipfile.ZipInfo(f"{package}-{version}.data/scripts/{program.name}")
    script.external_attr = EXECUTABLE_FILE << 16
    code = program.read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(code).digest()).decode().rstrip("=")
    entry = f"{script.filename},sha256={digest},{len(code)}\n".encode()
    with zipfile.ZipFile(wheel, "w") as new:
        new.writestr(script, code, zipfile.ZIP_DEFLATED)
        for info, content in members:
            is_record = info.filename.endswith(".dist-info/RECORD")
            new.writestr(info, entry + content if is_record else content)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = {"maturin.build-args": f"--profile {PROFILE}", **(config_settings or {})}
    name: str = maturin.build_wheel(wheel_directory, settings, metadata_directory)
    add_script(Path(wheel_directory, name), build_program())
    return name

"""Runs clang-tidy on every core, and skips files that have passed with the same content, flags and settings.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OWN_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def with_own_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        for name in OWN_INCLUDE.findall(file.read_text()):
            candidates = (file.parent / name, ROOT / "src" / name)
            files.extend(path for path in candidates if path.is_file() and path not in files)
    return files


def clang_command(gcc_command: str) -> list[str]:
    """The compiler and its flags, without GCC's precompiled header, which clang cannot read."""
    words = shlex.split(re.sub(r" -Winvalid-pch -include \S+| -o .*", "", gcc_command))
    return [word for word in words if not word.startswith("-W")]


def passes(source: Path, command: list[str], settings: bytes, cache: Path) -> bool:
    compiler = Path(command[0])
    toolchain = compiler.parent.parent
    flags = [
        *command[1:],
        "--target=x86_64-conda-linux-gnu",
        f"--gcc-toolchain={toolchain}",
        f"--sysroot={toolchain}/x86_64-conda-linux-gnu/sysroot",
    ]
    digest = hashlib.sha256(settings + " ".join(flags).replace(str(ROOT), "").encode())
    for file in with_own_headers(source):
        digest.update(file.read_bytes())
    stamp = cache / digest.hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run(["clang-tidy", "--quiet", str(source), "--", *flags], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): clang_command(entry["command"]) for entry in entries}
    sources = [path for path in commands if path.relative_to(ROOT).parts[0] in ("src", "tests")]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, commands[source], settings, cache), sources))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))

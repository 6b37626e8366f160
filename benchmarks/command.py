"""Running `inkmatch` as a user does, in a process of its own."""

import subprocess
import sys
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("inkmatch")

# A child's peak memory starts from its parent's, so a small process stands between the two.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def inkmatch(*arguments: object) -> None:
    _run(PROGRAM, *arguments)


def peak_bytes(*arguments: object) -> int:
    """The command's peak resident memory, with the files that it mapped."""
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * int(_run(sys.executable, "-c", MEASURE, PROGRAM, *arguments))


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout

"""Running `inkmatch` as a user does, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from resource import struct_rusage
from tempfile import TemporaryFile

PROGRAM = Path(sys.executable).with_name("inkmatch")


def inkmatch(*arguments: object) -> struct_rusage:
    """What the command used. It must succeed."""
    with TemporaryFile("w+") as output:
        process = subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise SystemExit(output.read())
    return usage

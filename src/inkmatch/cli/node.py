"""`inkmatch node`."""

import os
from typing import Annotated

import typer

from inkmatch.cluster.nodes import PORT, start_command


def node(
    join: Annotated[
        str | None,
        typer.Option(metavar="HOST[:PORT]", help="The head. Without it, this node is the head."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where the other nodes reach this machine.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="The head's port.")
    ] = PORT,
    cpus: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="How many cores work: all by default.")
    ] = None,
) -> None:
    """Run a node of a Ray cluster until it is stopped. `--cluster` sends work there."""
    command, environment = start_command(join, host, port, cpus)
    os.execve(command[0], command, environment)

"""Alembic's revisions of the schema. Imported only when a gallery is made or is out of date."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

_FOLDER = Path(__file__).parent
_ONE_AT_A_TIME = threading.Lock()  # Alembic keeps the running migration in a global.


def knows(revision: str) -> bool:
    return revision in {script.revision for script in ScriptDirectory(_FOLDER).walk_revisions()}


def upgrade(db: Connection) -> None:
    """Brings the schema up to date inside the caller's transaction."""
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, "head")

"""Where the backbone and the trained weights are found."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from inkmatch.errors import ModelError

SHIPPED = Path(__file__).parent.parent / "models"

BACKBONE_REPOSITORY = "facebook/dinov2-small"
BACKBONE_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
BACKBONE_FILE = "model.safetensors"
BACKBONE_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"

_REMEDY = (
    f"On a machine with a network, download https://huggingface.co/{BACKBONE_REPOSITORY}/resolve/"
    f"{BACKBONE_REVISION}/{BACKBONE_FILE}, put it in a folder here, and name that folder in the "
    "environment variable INKMATCH_BACKBONE."
)


@dataclass(frozen=True, slots=True)
class ModelFiles:
    """An operator's folders. Without them, the shipped weights and the hub's backbone serve."""

    model: Path | None = None
    backbone: Path | None = None

    def path(self, name: str) -> Path:
        """A trained file: the operator's if their folder holds one, or else the shipped one."""
        folder = _chosen(self.model, "INKMATCH_MODEL")
        if folder is None:
            return SHIPPED / name
        if not any((folder / shipped.name).is_file() for shipped in SHIPPED.iterdir()):
            raise ModelError(
                f"{folder}: not a model folder. Name the folder that `inkmatch train` wrote."
            )
        return folder / name if (folder / name).is_file() else SHIPPED / name

    def digest(self, *names: str) -> str:
        """A short name for the content of some trained files."""
        return hashlib.sha256("".join(sha256(self.path(n)) for n in names).encode()).hexdigest()[
            :16
        ]

    def backbone_path(self) -> Path:
        """The backbone's weights, downloaded on first use and checked against their digest."""
        folder = _chosen(self.backbone, "INKMATCH_BACKBONE")
        path = _download() if folder is None else folder / BACKBONE_FILE
        if not path.is_file():
            raise ModelError(f"{path}: the backbone's weights are not there. {_REMEDY}")
        if sha256(path) != BACKBONE_SHA256:
            raise ModelError(f"{path}: damaged, or not {BACKBONE_REPOSITORY}'s weights. {_REMEDY}")
        return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _chosen(folder: Path | None, variable: str) -> Path | None:
    named = folder or os.environ.get(variable)
    return Path(named) if named else None


def _download() -> Path:
    # The hub's client would otherwise describe this machine's software in its request.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(BACKBONE_REPOSITORY, BACKBONE_FILE, revision=BACKBONE_REVISION))
    except Exception as error:  # the hub's client and its transports share no base class
        raise ModelError(
            f"{BACKBONE_REPOSITORY}: the download failed ({type(error).__name__}). "
            f"Check the connection and try again. {_REMEDY}"
        ) from error

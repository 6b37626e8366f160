import pytest

from inkmatch.demo import tattoos
from inkmatch.media.tables import write_table


@pytest.fixture(scope="session")
def folder(tmp_path_factory, pictures):
    """A training folder: six tattoos to train on, six to validate on, and one test photo."""
    folder = tmp_path_factory.mktemp("training")
    images, boxes = [], []
    for seed in range(12):
        split = "train" if seed < 6 else "validation"
        for view in range(2):
            images.append((str(pictures.tattoo(seed, view)), "photo", split, f"t{seed}"))
            boxes.append((images[-1][0], *tattoos.photo(seed, view)[1]))
        if seed % 3 == 0:
            images.append((str(pictures.tattoo_sketch(seed)), "sketch", split, f"t{seed}"))
    images.append((str(pictures.bare_skin(0)), "negative", "train", ""))
    images.append(("not-on-disk.jpg", "photo", "test", "t99"))
    write_table(folder / "images.csv", ("path", "kind", "split", "tattoo"), images)
    write_table(folder / "train-boxes.csv", ("path", "x1", "y1", "x2", "y2"), boxes)
    return folder

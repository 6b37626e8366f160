import random
import re
from itertools import batched

from inkmatch import Gallery
from inkmatch.gallery import shelves
from inkmatch.gallery.schema import texts


def test_a_wiped_value_leaves_no_copy_in_the_file(tmp_path, engine):
    """Deleting so many rows instead, even under `secure_delete`, leaves copies of a few."""
    draw = random.Random(1)
    values = [f"ZZ{number:06}{'é' * draw.randrange(300)}" for number in range(20_000)]
    gone = draw.sample(range(len(values)), 14_000)
    with Gallery(tmp_path, engine=engine, create=True) as gallery, gallery.database.write() as db:
        ids = shelves.put(db, texts, values)
        for some in batched(gone, 20, strict=True):
            shelves.wipe(db, texts, (ids[number] for number in some))
    left = set(map(int, re.findall(rb"ZZ(\d{6})", (tmp_path / "gallery.db").read_bytes())))
    assert left & set(gone) == set()
    assert len(left) == len(values) - len(gone)

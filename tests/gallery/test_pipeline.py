from concurrent.futures import Future
from functools import partial
from itertools import count, islice

import pytest

from inkmatch import InputError, ModelError
from inkmatch.gallery.pipeline import Workers, result_for


def test_results_keep_their_order_and_an_endless_input_is_read_only_a_little_ahead():
    numbers, workers = count(), Workers.threads(2)
    jobs = ((n, partial(pow, n, 2) if n % 3 else None) for n in numbers)
    with workers.executor:
        done = [(n, future and future.result()) for n, future in islice(workers.ordered(jobs), 100)]
    assert done == [(n, n * n if n % 3 else None) for n in range(100)]
    assert next(numbers) <= 120


@pytest.mark.parametrize(
    ("raised", "seen"), [(MemoryError("big"), InputError), (ModelError("gone"), ModelError)]
)
def test_a_crash_is_one_file_s_failure_but_a_missing_model_is_everybody_s(raised, seen):
    future = Future()
    future.set_exception(raised)
    with pytest.raises(seen, match=str(raised)):
        result_for("a.jpg", future)

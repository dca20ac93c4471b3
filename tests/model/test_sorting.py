import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from tagkit._model.sorting import sort_order


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 2_000, 4_097]))
def test_it_is_the_stable_sort_by_all_columns(seed, height):
    random = np.random.default_rng(seed)

    def column():
        kind = random.choice([np.int64, np.uint64, np.uint32, np.int32])
        least, most = np.iinfo(kind).min, np.iinfo(kind).max
        pool = random.integers(least, most, random.choice([1, 3, 50, 5000]), kind, endpoint=True)
        pool = np.concatenate([pool >> kind(random.choice([0, 0, 20])), pool[:9] ^ kind(1)])
        return random.choice(pool[: random.choice([1, len(pool), len(pool)])], height)

    for width in (1, 3, 6):
        keys = pl.DataFrame([pl.Series(str(number), column()) for number in range(width)])
        descending = (random.random(width) < 0.5).tolist()
        expected = keys.with_row_index().sort(
            keys.columns, descending=descending, maintain_order=True
        )
        assert sort_order(keys, descending).to_list() == expected["index"].to_list()

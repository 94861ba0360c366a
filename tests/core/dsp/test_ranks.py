import numpy as np
import pytest

from app.core.dsp.ranks import argmax, median_of, ranked, share_of_tallest


@pytest.mark.parametrize("length", [1, 2, 3, 8, 9, 577])
@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_each_equals_numpy(length, levels):
    values = np.random.default_rng(length).integers(1, levels + 1, length).astype(np.float32)
    assert argmax(values) == values.argmax()
    assert [ranked(values.copy(), rank) for rank in range(length)] == np.sort(values).tolist()
    for stride in (1, 4):
        assert median_of(values, stride) == np.median(values[::stride])
    for count in (0, 1, 12):
        assert share_of_tallest(values, count) == pytest.approx(np.sort(values)[::-1][:count].sum() / values.sum())

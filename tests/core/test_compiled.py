import importlib
import resource
import sys
from pathlib import Path

import pytest

from app.core import compiled

SOURCE = """
from app.core.compiled import kernel

@kernel
def square(x):
    return x * x

@kernel
def sum_of_squares(x, y):
    return square(x) + square(y)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """`load()` gives the kernel as a new process would have it: not yet compiled, with the same cache."""
    (tmp_path / "squares.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "squares", raising=False)
    module = importlib.import_module("squares")

    def load():
        importlib.reload(compiled)
        return importlib.reload(module).sum_of_squares

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data))])
def test_a_damaged_cache_is_compiled_again_and_mended(load, suffix, damage):
    first = load()
    first(3, 4)
    files = list(Path(first.stats.cache_path).glob(f"*.{suffix}"))
    assert len(files) == 2
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    second, third = load(), load()
    assert (second(3, 4), third(3, 4)) == (25, 25)
    assert (len(second.stats.cache_hits), len(third.stats.cache_hits)) == (0, 1)


def test_a_kernel_runs_when_its_cache_cannot_be_written(load):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # Every write fails, as on a full disk.
    try:
        result = load()(3, 4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result == 25
    assert list(Path(load().stats.cache_path).glob("*.nb?")) == []


def test_a_cache_file_that_can_be_neither_read_nor_deleted_only_costs_a_compilation(load):
    first = load()
    first(3, 4)
    for file in Path(first.stats.cache_path).glob("*.nbi"):
        file.unlink()
        file.mkdir()
    assert load()(3, 4) == 25

"""Uploads and trainings through the API and its worker, from the request to the job's end."""

from functools import partial

from benchmarks.few_shot import minirocket, stacked, upload_all
from benchmarks.harness import Service, archive
from benchmarks.speed.inputs import BARE, WINDOW, WITH_LINES, coloured, cwru_task
from benchmarks.speed.measure import medians, ratio, reset_peak, status_mb, table, timed
from benchmarks.speed.services import keyed, peak_mb, worker_pid

WINDOWS_A_RECORDING = 100


def _upload(api: Service, name: str, zipped: bytes) -> float:
    start = partial(api.call, "POST", "/v1/datasets", data={"name": name}, files={"file": ("set.zip", zipped)})
    return timed(lambda: api.result(start()))


def _train(api: Service, name: str, **request: object) -> tuple[float, int]:
    """Seconds, and the worker's peak in MB."""
    reset_peak(worker := worker_pid(api))
    return timed(partial(api.train, name, **request)), round(status_mb(worker))


def target() -> None:
    data, run = cwru_task()
    inputs, peer = stacked(each for data_set in data.values() for each in data_set), minirocket(0)
    caption = (
        "Training on CWRU's few-shot task, from the request to an active model, with its report. Target for `auto`: 15."
    )
    with keyed() as api, table(caption, "Recipe", "Brinell", "MiniRocket fit in process", "Times as long") as row:
        upload_all(api, data)
        names = map("a{}".format, range(100))  # A first version always becomes active.
        for recipe in ("auto", "paper"):
            train = partial(api.train, sources=run.sources, target=run.target, recipe=recipe)
            ours, theirs = medians(lambda: train(next(names)), lambda: peer.fit(*inputs))  # noqa: B023
            row(recipe, ours, theirs, ratio(ours / theirs))


def shapes() -> None:
    caption = "Training with five windows a class in each data set. The first row is the floor."
    with keyed() as api, table(caption, "Classes", "Sources", "Windows", "`auto`", "`paper`", "Worker peak, MB") as row:
        for classes, sources in (2, 1), (10, 1), (50, 1), (10, 10):
            names = [f"{classes}-{sources}-{seed}" for seed in range(sources + 1)]
            for seed, name in enumerate(names):
                api.upload(name, coloured(5 * classes, classes=classes, seed=seed))
            (auto, auto_mb), (paper, paper_mb) = (
                _train(api, f"{recipe}-{names[0]}", sources=names[1:], target=names[0], recipe=recipe)
                for recipe in ("auto", "paper")
            )
            row(classes, sources, 5 * classes * len(names), auto, paper, max(auto_mb, paper_mb))


def _growth(name: str, recipe: str, fields: dict[str, object], sizes: tuple[int, ...]) -> None:
    caption = f"Training {name} on one source of ten classes, in windows of 1,024. Targets: linear, and under 2 GB."
    columns = "Source windows", "Upload", "Training", "Worker peak, MB", "API peak, MB"
    with keyed() as api, table(caption, *columns) as row:
        api.upload("target", coloured(50, length=12_000, seed=1, fields=fields))
        for windows in sizes:
            recordings, source = max(windows // WINDOWS_A_RECORDING, 10), f"source-{windows}"
            zipped = archive(coloured(recordings, length=windows // recordings * WINDOW, fields=fields))
            upload_s = _upload(api, source, zipped)
            row(windows, upload_s, *_train(api, source, sources=[source], target="target", recipe=recipe), peak_mb(api))


def growth() -> None:
    _growth("`auto`", "auto", BARE, (100, 1000, 10_000, 100_000))
    _growth("`auto` with the order view", "auto", WITH_LINES, (100, 10_000))
    _growth("`paper`", "paper", BARE, (100, 10_000))


def largest() -> None:
    _growth("`auto` with the order view", "auto", WITH_LINES, (100_000,))
    _growth("`paper`", "paper", BARE, (100_000,))


def files() -> None:
    caption = "Uploading a zip with a window of 256 samples in each file."
    with keyed() as api, table(caption, "Files", "Upload", "A file", "API peak, MB") as row:
        for count in (100, 10_000, 100_000):
            seconds = _upload(api, f"files-{count}", archive(coloured(count, length=256)))
            row(count, seconds, seconds / count, peak_mb(api))


TABLES = target, shapes, growth, files
ON_REQUEST = (largest,)
"""It takes minutes."""

"""Time every reader beside its bare library, on files of three sizes.

Both sides start from a path and end with arrays, in this process. A workbook's or gzip's size is as unpacked.
Memory is the growth of a fresh process's peak while it reads the largest file.
"""

import gzip
import io
import json
import multiprocessing
import tempfile
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import nptdms
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pymatreader
import pyuff
import scipy.io
import soundfile
import xlwt
from python_calamine import CalamineWorkbook

from app.formats.formats import read
from app.formats.limits import Limits
from app.platform.settings import Settings
from benchmarks.speed.measure import medians, ratio, status_mb, table

SIZES = {"200 kB": 200_000, "10 MB": 10_000_000, "200 MB": 200_000_000}
RATE = 25_600
LIMITS = Limits.of(Settings())
UFF_HEADER = """    -1
    58{kind}
DE
NONE
NONE
NONE
NONE
    1         0    0         0 NONE               0   0 NONE               0   0
         2{count:10}         1  0.00000E+00  3.90625E-05  0.00000E+00
        17    0    0    0 time                 s
        12    0    0    0 acceleration         g
         0    0    0    0 NONE                 NONE
         0    0    0    0 NONE                 NONE
"""


def noise(count: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=count)


def lines(size: int, pattern: str, width: int) -> tuple[str, int]:
    """About `size` characters of rows, and their number. Rows repeat, as formatting them all would take minutes."""
    block = "".join(pattern % tuple(row) for row in noise(500 * width).reshape(-1, width))
    repeats = max(1, size // len(block))
    return block * repeats, 500 * repeats


def write_csv(path: Path, size: int) -> None:
    rows = lines(size * 2 // 3, ",%.6f,%.6f\n", 2)[0].splitlines(keepends=True)
    path.write_text("time (s),x (g),y (g)\n" + "".join([f"{at / RATE:.6f}{row}" for at, row in enumerate(rows)]))


def write_lvm(path: Path, size: int) -> None:
    header = "LabVIEW Measurement\nDelta_X\t3.90625E-5\t3.90625E-5\n***End_of_Header***\nX_Value\tx\ty\tComment\n"
    path.write_text(header + lines(size, "\t%.6f\t%.6f\n", 2)[0])


def write_xlsx(path: Path, size: int) -> None:
    empty = io.BytesIO()
    openpyxl.Workbook().save(empty)
    rows, _ = lines(size, "<row>" + "<c><v>%.15f</v></c>" * 8 + "</row>", 8)
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in source.namelist():
            xml = source.read(name).decode().replace("<sheetData />", "<sheetData></sheetData>")
            book.writestr(name, xml.replace("<sheetData>", "<sheetData>" + rows))


def write_xls(path: Path, size: int) -> None:
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for at, values in enumerate(noise(size // 18 // 16 * 16).reshape(-1, 16).tolist()):
        for column, value in enumerate(values):
            sheet.write(at, column, value)
    book.save(path)


def write_serial_log(path: Path, size: int) -> None:
    path.write_text(lines(size, "ax:%.4f,ay:%.4f,az:%.4f\n", 3)[0])


def bare_serial_log(path: Path) -> np.ndarray:
    return np.fromregex(path, r"ax:(\S+?),ay:(\S+?),az:(\S+)", [(axis, float) for axis in "xyz"])


def write_gzip(path: Path, size: int) -> None:
    write_csv(path, size)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def write_json(path: Path, size: int) -> None:
    path.write_text(json.dumps({"sample_rate_hz": RATE, "samples": noise(size // 11).round(6).tolist()}))


def write_hdf5(path: Path, size: int) -> None:
    with h5py.File(path, "w") as root:
        root.create_dataset("x", data=noise(size // 8)).attrs["fs"] = RATE


def bare_hdf5(path: Path) -> np.ndarray:
    with h5py.File(path) as root:
        return root["x"][()]


def write_mat_73(path: Path, size: int) -> None:
    with h5py.File(path, "w", userblock_size=512) as root:
        root.create_dataset("x", data=noise(size // 8)[None]).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def write_tdms(path: Path, size: int) -> None:
    with nptdms.TdmsWriter(path) as writer:
        for part in np.array_split(noise(size // 8), 1 + size // 2**20):
            writer.write_segment([nptdms.ChannelObject("rig", "x", part, {"wf_increment": 1 / RATE})])


def universal_file(values: str | bytes, count: int) -> bytes:
    """One time response: data set 58 from lines of text, or 58b from float32."""
    kind = f"b     1     2          11{4 * count:12}     0     0           0           0" * isinstance(values, bytes)
    header = "".join(f"{line:80}\n" for line in UFF_HEADER.format(kind=kind, count=count).splitlines())
    return header.encode() + (values if isinstance(values, bytes) else values.encode()) + b"    -1\n"


def write_uff(path: Path, size: int) -> None:
    rows, count = lines(size, "%13.5e" * 6 + "\n", 6)
    path.write_bytes(universal_file(rows, 6 * count))


def write_uff_binary(path: Path, size: int) -> None:
    path.write_bytes(universal_file(noise(size // 4).astype("<f4").tobytes(), size // 4))


def bare_workbook(path: Path) -> np.ndarray:
    return np.array(CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python())


class Format(NamedTuple):
    suffix: str
    write: Callable[[Path, int], object]
    bare: Callable[[Path], object]
    largest: int = max(SIZES.values())


FORMATS = {
    "csv": Format("csv", write_csv, lambda path: np.loadtxt(path, delimiter=",", skiprows=1)),
    "csv.gz": Format("csv.gz", write_gzip, lambda path: np.loadtxt(path, delimiter=",", skiprows=1)),
    "json": Format("json", write_json, lambda path: np.array(json.loads(path.read_bytes())["samples"])),
    "lvm": Format("lvm", write_lvm, lambda path: np.loadtxt(path, delimiter="\t", skiprows=4, usecols=(1, 2))),
    "xlsx": Format("xlsx", write_xlsx, bare_workbook),
    "xls": Format("xls", write_xls, bare_workbook, largest=10_000_000),  # A sheet has at most 65,536 rows.
    "serial log": Format("txt", write_serial_log, bare_serial_log),
    "wav": Format(
        "wav",
        lambda path, size: soundfile.write(path, noise(size // 3) / 8, RATE, "PCM_24"),
        lambda path: soundfile.read(path, dtype="float32"),
    ),
    "mat": Format("mat", lambda path, size: scipy.io.savemat(path, {"x": noise(size // 8)}), pymatreader.read_mat),
    "mat73": Format("mat", write_mat_73, pymatreader.read_mat),
    "hdf5": Format("h5", write_hdf5, bare_hdf5),
    "parquet": Format(
        "parquet",
        lambda path, size: pyarrow.parquet.write_table(pa.table({"x": noise(size // 8)}), path),
        lambda path: pyarrow.parquet.read_table(path, use_threads=False)["x"].to_numpy(),
    ),
    "npy": Format("npy", lambda path, size: np.save(path, noise(size // 8)), np.load),
    "npz": Format("npz", lambda path, size: np.savez(path, x=noise(size // 8)), lambda path: np.load(path)["x"]),
    "tdms": Format("tdms", write_tdms, lambda path: nptdms.TdmsFile.read(path)["rig"]["x"][:]),
    "uff58": Format("uff", write_uff, lambda path: pyuff.UFF(str(path)).read_sets()),
    "uff58b": Format("uff", write_uff_binary, lambda path: pyuff.UFF(str(path)).read_sets()),
}


def measure(name: str, path: Path, ours: bool) -> tuple[float, int]:
    """The seconds of a read, and the peak memory that it adds, in MB."""
    before = status_mb("self")
    (seconds,) = medians(partial(read, path, LIMITS) if ours else partial(FORMATS[name].bare, path), least=1)
    return seconds, round(status_mb("self") - before)


def in_fresh_process(function: Callable[..., object], *arguments: object) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def write(name: str, path: Path, size: int) -> None:
    FORMATS[name].write(path, size)


def formats() -> None:
    columns = [column for size in SIZES for column in (size, "bare", "times as long")]
    with table("Reading a file in process, beside its bare library.", "Format", *columns, "Peak MB", "bare") as row:
        for name, kind in FORMATS.items():
            cells = []
            for size in SIZES.values():
                if size > kind.largest:
                    cells += [""] * 3
                    continue
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, f"file.{kind.suffix}")
                    in_fresh_process(write, name, path, size)
                    # Twice each, in turn: whichever side goes first pays for memory that the machine has not touched.
                    runs = [in_fresh_process(measure, name, path, side) for side in (True, False) * 2]
                (ours_s, ours_mb), (bare_s, bare_mb) = min(runs[::2]), min(runs[1::2])
                cells += [ours_s, bare_s, ratio(ours_s / bare_s)]
            row(name, *cells, ours_mb, bare_mb)


TABLES = (formats,)

"""Fit the proportions of deep-groove and cylindrical bearings to makers' tables, and write `designs.json`.

Usage: python -m scripts.fit_bearing_designs FOLDER, where FOLDER holds `cylindrical_geometry.csv` and
`ball_orders.csv`. They hold 212 NTN and SNR roller bearings and 30 Timken ball bearings, at second hand. Only the
fitted coefficients are shipped. The proportions of the other types are typical values, and are not fitted.
"""

import csv
import json
import re
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from app.core.bearings import FaultOrders, Geometry, estimates
from app.core.bearings.designations import read
from app.core.bearings.estimates import Design, Proportion, fill_of


@dataclass(frozen=True)
class Known:
    """One row of a maker's table."""

    name: str
    """As a standard designation, with the row's suffix."""
    design: str
    geometry: Geometry
    orders: FaultOrders

    @property
    def size(self) -> tuple[float, float]:
        """Bore and outside diameter in millimetres."""
        bearing = read(self.name)
        return bearing.bore_mm, bearing.outside_mm


def read_tables(folder: Path) -> list[Known]:
    known = []
    for row in csv.DictReader((folder / "cylindrical_geometry.csv").read_text().splitlines()):
        name = row["designation"].replace("RUS", "NU")  # An NU bearing without its inner ring.
        geometry = Geometry(int(row["rollers"]), float(row["roller_mm"]), float(row["pitch_mm"]))
        known.append(
            Known(name, "cylindrical_e" if read(name).reinforced else "cylindrical", geometry, geometry.orders())
        )
    for row in csv.DictReader((folder / "ball_orders.csv").read_text().splitlines()):
        name = "6" + re.sub("^91", "0", row["size"])  # Timken's 309K is a 6309, and its 9105 a 6005.
        bearing, balls = read(name), int(row["balls"])
        orders = FaultOrders(*(float(row[order]) for order in ("bpfo", "bpfi", "bsf", "ftf")))
        pitch = (bearing.bore_mm + bearing.outside_mm) / 2
        geometry = Geometry(balls, pitch * (orders.bpfi - orders.bpfo) / balls, pitch)
        known.append(Known(name, "filling_slot" if name.endswith("W") else "deep_groove", geometry, orders))
    return known


def fit(known: list[Known]) -> dict[str, Design]:
    """Each design by least squares. A geometry counts once, however many widths and flanges share it."""
    designs = {}
    for name in ("deep_groove", "cylindrical", "cylindrical_e"):
        rows = list({(row.size, row.geometry): row for row in known if row.design == name}.values())
        sizes, series = np.array([row.size for row in rows]), [read(row.name).series[-1] for row in rows]
        means, spans = sizes.mean(axis=1), np.ptp(sizes, axis=1)
        conrad = name == "deep_groove"
        designs[name] = Design(
            element=_proportion(means, series, np.array([row.geometry.element_diameter for row in rows]) / spans),
            fill=_proportion(means, series, np.array([fill_of(row.geometry, conrad=conrad) for row in rows])),
            pitch_shift=_rounded(np.median((np.array([row.geometry.pitch_diameter for row in rows]) - means) / spans)),
            conrad=conrad,
        )
    return designs


def _proportion(means_mm: np.ndarray, series: list[str], values: np.ndarray) -> Proportion:
    """One line in log size for all, and for each diameter series a departure from it, shrunk by a unit ridge."""
    names = sorted(set(series))
    line = np.column_stack([np.ones(len(values)), np.log(means_mm / 100)])
    terms = np.hstack([line, *(line * (np.array(series) == name)[:, None] for name in names)])
    solver = np.linalg.solve(terms.T @ terms + np.diag([0, 0] + [1] * 2 * len(names)), terms.T)
    hat = terms @ solver
    left_out_errors = (values - hat @ values) / (1 - np.diag(hat))
    (at_100_mm, slope), *departures = [(_rounded(a), _rounded(b)) for a, b in (solver @ values).reshape(-1, 2)]
    known_mm = float(means_mm.min()), float(means_mm.max())
    deviation = _rounded(np.sqrt(np.mean(left_out_errors**2)))
    return Proportion(at_100_mm, deviation, slope, known_mm, dict(zip(names, departures, strict=True)))


def _rounded(value: float | np.floating) -> float:
    return round(float(value), 4)


if __name__ == "__main__":
    fitted = {name: asdict(design) for name, design in fit(read_tables(Path(sys.argv[1]))).items()}
    Path(estimates.__file__).with_name("designs.json").write_text(json.dumps(fitted, indent=2) + "\n")

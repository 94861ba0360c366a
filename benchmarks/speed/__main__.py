"""Time Brinell across its width, with keys and metrics on, and print Markdown tables. Linux only.

python -m benchmarks.speed [AREA | AREA.TABLE ...]
"""

import argparse
import time
import traceback
from importlib import import_module

AREAS = (
    "readers",
    "learning",
    "order",
    "diagnosis",
    "training",
    "readings",
    "routes",
    "commands",
    "starting",
    "upgrade",
)
"""Each is a module with `TABLES`, and perhaps more `ON_REQUEST`. `readers` forks, so it comes before any thread."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("areas", nargs="*", default=AREAS, help=", ".join(AREAS))
    failed = []
    for choice in parser.parse_args().areas:
        area, _, only = choice.partition(".")
        if area not in AREAS:
            parser.error(f"the areas are {', '.join(AREAS)}")
        start = time.perf_counter()
        module = import_module(f"benchmarks.speed.{area}")
        tables = {table.__name__: table for table in (*module.TABLES, *getattr(module, "ON_REQUEST", ()))}
        if only and only not in tables:
            parser.error(f"the tables of {area} are {', '.join(tables)}")
        print(f"\n## {area.capitalize()}")
        for name in [only] if only else [table.__name__ for table in module.TABLES]:
            try:
                tables[name]()
            except Exception:  # One table's failure must not cost the minutes that the others take.
                traceback.print_exc()
                failed.append(f"{area}.{name}")
        print(f"\nMeasured in {time.perf_counter() - start:.0f} s.", flush=True)
    if failed:
        raise SystemExit(f"These tables failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

"""Rebuild the shipped remaining-life model from the real runs to failure: `python -m scripts.remaining_life`."""

import json

from app.core.prognosis import LifeModel
from app.core.prognosis.life import SHIPPED_MODEL
from app.core.shipped import shipped_file
from benchmarks.remaining_life import failures

CREDIT = (
    "Fitted on band levels of the PRONOSTIA runs (FEMTO-ST; Nectoux et al. 2012) and of IMS test 2, bearing 1 "
    "(IMS Center, University of Cincinnati; Qiu et al. 2006)."
)

if __name__ == "__main__":
    model = LifeModel.fit([failure.source() for failure in failures()])
    shipped_file(SHIPPED_MODEL).write_text(json.dumps({"credit": CREDIT, **model.to_json()}) + "\n")

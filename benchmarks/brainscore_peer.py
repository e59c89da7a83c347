"""Brain-Score's I2n score and ceiling. Runs in the peer's own environment.

python brainscore_peer.py TRIALS.csv PROBABILITIES.csv
"""

import importlib.util
import json
import sys
import time
import types

import pandas as pd
from brainscore_core.supported_data_standards.brainio.assemblies import BehavioralAssembly


def i2n():
    """The metric without the package's top level, which imports models and data stores."""
    package = types.ModuleType("brainscore_vision")
    package.__path__ = importlib.util.find_spec("brainscore_vision").submodule_search_locations
    package.metric_registry = {}
    sys.modules["brainscore_vision"] = package
    return importlib.import_module("brainscore_vision.metrics.i1i2.metric").I2n()


def main(trials_file, probabilities_file):
    trials, table = pd.read_csv(trials_file), pd.read_csv(probabilities_file)
    columns = {
        "stimulus_id": "image",
        "sample_obj": "truth",
        "truth": "truth",
        "dist_obj": "distractor",
    }
    people = BehavioralAssembly(
        trials["response"].to_numpy(),
        coords={name: ("presentation", trials[own].to_numpy()) for name, own in columns.items()},
        dims=["presentation"],
    )
    values = table.drop(columns=["image", "truth"])
    images = ("presentation", table["image"].to_numpy())
    model = BehavioralAssembly(
        values.to_numpy(),
        coords={"stimulus_id": images, "stimulus_path": images, "choice": list(values)},
        dims=["presentation", "choice"],
    )
    metric = i2n()
    start = time.process_time()
    score, ceiling = metric(model, people), metric.ceiling(people)
    seconds = time.process_time() - start
    print(json.dumps({"raw": float(score), "ceiling": float(ceiling), "seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])

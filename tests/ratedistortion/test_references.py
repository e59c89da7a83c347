"""The solver against reference values for published matrices."""

import numpy as np
import pandas as pd
import pytest

from errshape import fit_cost, frontier
from tests.ratedistortion import obvious

SIGNATURES = ["auc", "slope", "curvature", "slope_weighted", "curvature_weighted"]


def test_classic_matrices(data):
    references = pd.read_csv(data / "reference" / "matrices.csv", index_col="matrix")
    assert len(references) == 7
    for name, reference in references.iterrows():
        fit = fit_cost(np.loadtxt(data / "matrices" / f"{name}.csv", delimiter=","))
        assert fit.log_posterior == pytest.approx(reference["log_posterior"], abs=1e-3)
        found = pd.Series(frontier(fit).to_dict())
        np.testing.assert_allclose(
            found[SIGNATURES].astype(float), reference[SIGNATURES], rtol=1e-4
        )


def test_ashby_costs_and_their_rescoring(data):
    counts = np.loadtxt(data / "matrices" / "Ashby-01.csv", delimiter=",")
    fit = fit_cost(counts)
    expected = np.loadtxt(data / "reference" / "Ashby-01_cost.csv", delimiter=",")
    np.testing.assert_allclose(fit.cost, expected, atol=1e-5)
    channel = obvious.blahut_arimoto(fit.cost)[0]
    assert obvious.log_posterior(counts, fit.cost, channel) == pytest.approx(fit.log_posterior)


def test_cifar100(data):
    fit = fit_cost(pd.read_csv(data / "matrices" / "cifar100.csv", index_col=0))
    assert fit.log_posterior == pytest.approx(-11485.52, abs=0.005)
    assert fit.channel.diagonal().mean() == pytest.approx(0.679, abs=5e-4)
    assert frontier(fit).auc == pytest.approx(15.28, abs=0.005)


def test_imagenet(data):
    fit = fit_cost(pd.read_csv(data / "matrices" / "imagenet.csv.gz", index_col=0))
    assert fit.log_posterior == pytest.approx(-2004710.1, abs=0.05)
    assert fit.channel.diagonal().mean() == pytest.approx(0.696, abs=5e-4)
    assert frontier(fit).gap.max() <= 1e-9

"""Welch's t test, and the paired t test, with covariates."""

from dataclasses import dataclass

import numpy as np

from errshape.data import Floats, Integers
from errshape.stats.least_squares import NEGLIGIBLE


@dataclass(frozen=True, eq=False)
class WelchRegression:
    """The first coefficient of a least-squares fit, with its HC2 standard error.

    HC2 (MacKinnon and White 1985) lets each row have its own variance. With only a group and an
    intercept it is Welch's standard error, and with only an intercept that of the one-sample test.

    Attributes
    ----------
    solver
        The pseudo-inverse of ``design``. Its first row weighs the outcomes into the coefficient.
    leverage
        The diagonal of the hat matrix.

    Examples
    --------
    >>> fit = WelchRegression.of(np.array([[1.0, 1], [1, 1], [0, 1], [0, 1]]))
    >>> scores = np.array([5.0, 7, 1, 3])
    >>> [round(float(x), 6) for x in (fit.weights @ scores, np.sum(fit.deviations(scores) ** 2))]
    [4.0, 2.0]
    """

    design: Floats
    solver: Floats
    leverage: Floats

    @classmethod
    def of(cls, design: Floats) -> "WelchRegression":
        """From a design of shape (rows, terms), whose columns may be dependent."""
        lengths = np.linalg.norm(design, axis=0)
        lengths[lengths < NEGLIGIBLE] = np.inf
        solver = np.linalg.pinv(design / lengths, NEGLIGIBLE) / lengths[:, None]
        return cls(design, solver, np.einsum("ij,ji->i", design, solver))

    @property
    def weights(self) -> Floats:
        return np.asarray(self.solver[0])

    @property
    def is_determined(self) -> bool:
        """Whether the first term can be told apart from the others."""
        return bool(np.isclose(self.weights @ self.design[:, 0], 1))

    @property
    def is_testable(self) -> bool:
        """Whether every row that counts leaves a residual to judge its noise by."""
        exact = (self.leverage > 1 - NEGLIGIBLE) & (np.abs(self.weights) > NEGLIGIBLE)
        return not exact.any()

    def deviations(self, outcome: Floats) -> Floats:
        """Each row's part of the error, for outcomes of shape (..., rows).

        Their squares sum to the coefficient's variance.
        """
        residual = outcome - outcome @ self.solver.T @ self.design.T
        return residual * self.weights / np.sqrt(np.maximum(1 - self.leverage, NEGLIGIBLE))

    def dof(self, rows: Integers) -> float:
        """The degrees of freedom of one group's variance: n - 1 without covariates.

        With them, n is Kish's effective number, since a few rows may carry most of the weight.
        """
        squares = self.weights[rows] ** 2
        effective = squares.sum() ** 2 / (squares @ squares)
        return max(float(effective * (1 - self.leverage[rows].mean())), 1)

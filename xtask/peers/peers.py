"""Times the Python peers. xtask/src/peers.rs describes the arguments and the output.

Each peer gets the data in the form that it prefers, prepared before the clock starts, with its
checks turned off, and a fit is not asked for standard errors. An iterative peer is timed at the
loosest tolerance at which it reaches the estimates of regress, which arrive on standard input.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import glum
import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import scipy.linalg
import scipy.optimize
import sklearn
import statsmodels.api as sm
from polars_ds.linear_models import LR
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from statsmodels.stats import sandwich_covariance

Array = Any
Method = tuple[str, Callable[[], Array]]
Iterative = tuple[str, Callable[[float], Array]]


def polars_methods(x: Array, y: Array) -> Iterator[Method]:
    names = [f"x{place}" for place in range(x.shape[1])]
    frame = pl.DataFrame({**dict(zip(names, x.T, strict=True)), "y": y})

    def select(expression: pl.Expr) -> Array:
        return frame.select(expression).item().to_numpy()[:-1]

    def on_arrays() -> Array:
        return LR(has_bias=True, solver="cholesky").fit(x, y).coeffs()

    for solver in ["cholesky", "qr"]:
        fit = pds.lin_reg(
            *names, target="y", add_bias=True, solver=solver, null_policy="ignore", singular_x_tol=0
        )
        yield f"polars-ds lin_reg, {solver}", partial(select, fit)
    yield "polars-ds LR", on_arrays
    if len(names) == 1:
        simple = pds.simple_lin_reg(names[0], target="y", add_bias=True)
        yield "polars-ds simple_lin_reg", partial(select, simple)


def array_methods(x: Array, y: Array) -> Iterator[Method]:
    design = np.asfortranarray(np.column_stack([np.ones(len(y)), x]))
    augmented = np.asfortranarray(np.column_stack([design, y]))

    def scikit_learn() -> Array:
        with sklearn.config_context(assume_finite=True):
            return LinearRegression(tol=1e-14).fit(x, y).coef_

    def householder() -> Array:
        _, r = scipy.linalg.qr(augmented, mode="raw", check_finite=False)
        return scipy.linalg.solve_triangular(r[:-1, :-1], r[:-1, -1])[1:]

    yield "numpy normal equations", lambda: np.linalg.solve(design.T @ design, design.T @ y)[1:]
    yield "scikit-learn LinearRegression", scikit_learn
    yield "scipy QR", householder


def iterative_methods(kind: str, x: Array, factors: Array, y: Array) -> Iterator[Iterative]:
    rows = np.ascontiguousarray(x)
    levels = {f"f{place}": pd.Categorical(codes) for place, codes in enumerate(factors)}
    frame = pd.DataFrame({**{f"x{place}": column for place, column in enumerate(x.T)}, **levels})

    def scikit_learn(solver: str, tolerance: float) -> Array:
        options = {"solver": solver, "tol": tolerance, "max_iter": 100}
        model = (
            LogisticRegression(C=np.inf, **options)
            if kind != "poisson"
            else PoissonRegressor(alpha=0, **options)
        )
        with sklearn.config_context(assume_finite=True):
            slopes = model.fit(rows, y).coef_
        return slopes[1] - slopes[0] if kind == "multinomial" else slopes.ravel()

    def with_glum(tolerance: float) -> Array:
        family = "binomial" if kind == "logit" else "poisson"
        model = glum.GeneralizedLinearRegressor(
            family=family, alpha=0, gradient_tol=tolerance, drop_first=True, max_iter=20
        )
        return model.fit(frame if levels else x, y).coef_[: x.shape[1]]

    if kind != "multinomial":
        yield "glum", with_glum
    if not levels:
        yield "scikit-learn L-BFGS", partial(scikit_learn, "lbfgs")
        yield "scikit-learn Newton", partial(scikit_learn, "newton-cholesky")


def decay(x: Array, y: Array, tolerance: float) -> Array:
    """MINPACK with exact derivatives. Gives the rate."""

    def residuals(point: Array) -> Array:
        return point[0] * np.exp(-point[1] * x) + point[2] - y

    def derivatives(point: Array) -> Array:
        power = np.exp(-point[1] * x)
        return np.array([power, -point[0] * x * power, np.ones(len(x))])

    start = [2.5, 0.25, 1.5]
    fit = scipy.optimize.leastsq(residuals, start, Dfun=derivatives, col_deriv=True, ftol=tolerance)
    return fit[0][1:2]


def covariance_method(x: Array, factors: Array, y: Array) -> Method:
    """Clustered errors if there is a factor, and else HC3. The fit is made beforehand."""
    fit, codes = sm.OLS(y, sm.add_constant(x)).fit(), factors.astype(int)

    def errors() -> Array:
        if len(codes):
            return np.sqrt(np.diag(sandwich_covariance.cov_cluster(fit, codes[0])))[1:]
        fit._cache.pop("cov_HC3", None)
        return np.sqrt(np.diag(fit.cov_HC3))[1:]

    return "statsmodels", errors


def loosest(fit: Callable[[float], Array], ours: dict[str, Array]) -> Callable[[], Array]:
    """The fit at the first tolerance that agrees, or at which tightening has stopped mattering."""
    before: Array = None
    for tolerance in [1e-4, 1e-5, 1e-6, 1e-7, 1e-9]:
        slopes = fit(tolerance)
        is_settled = tolerance < 1e-6 and np.array_equal(slopes, before)
        if np.all(np.abs(slopes - ours["slopes"]) <= ours["allowances"]) or is_settled:
            break
        before = slopes
    return partial(fit, tolerance)


def best_time(fit: Callable[[], Array], seconds: float) -> float:
    started, best, runs = time.perf_counter(), math.inf, 0
    while time.perf_counter() - started < (seconds if runs >= 3 else 4 * seconds):
        start = time.perf_counter()
        fit()
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return best


def main() -> None:
    warnings.simplefilter("ignore")
    kind, (rows, width, factors, seconds) = sys.argv[2], map(int, sys.argv[3:])
    values = np.fromfile(sys.argv[1], dtype="<f8").reshape(width + factors + 1, rows)
    x, y, ours = values[:width].T, values[-1], json.load(sys.stdin)
    methods: list[Method] = []
    if kind == "linear":
        methods = [*polars_methods(x, y), *array_methods(x, y)]
    elif kind in ("logit", "poisson", "multinomial"):
        iterative = iterative_methods(kind, x, values[width:-1], y)
        methods = [(peer, loosest(fit, ours)) for peer, fit in iterative]
    elif kind == "nonlinear":
        methods = [("scipy leastsq", loosest(partial(decay, x[:, 0], y), ours))]
    elif kind in ("hc3", "clustered"):
        methods = [covariance_method(x, values[width:-1], y)]
    for peer, fit in methods:
        slopes = [float(value) if math.isfinite(value) else None for value in fit()]
        # Threads of the previous method may still be spinning.
        time.sleep(0.3)
        print(json.dumps({"peer": peer, "seconds": best_time(fit, seconds), "slopes": slopes}))


if __name__ == "__main__":
    main()

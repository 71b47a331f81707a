"""Times the Python peers. xtask/src/peers.rs describes the arguments and the output.

Each peer gets the data in the form that it prefers, prepared before the clock starts, with its
checks turned off, and is not asked for standard errors.
"""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import polars_ds as pds
import scipy.linalg
import sklearn
from polars_ds.linear_models import LR
from sklearn.linear_model import LinearRegression

Array = Any
Method = tuple[str, Callable[[], Array]]


def polars_methods(x: Array, y: Array) -> Iterator[Method]:
    names = [f"x{place}" for place in range(x.shape[1])]
    frame = pl.DataFrame({**dict(zip(names, x.T, strict=True)), "y": y})

    def select(expression: pl.Expr) -> Array:
        return np.roll(frame.select(expression).item().to_numpy(), 1)

    def on_arrays() -> Array:
        model = LR(has_bias=True, solver="cholesky").fit(x, y)
        return np.r_[model.bias(), model.coeffs()]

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
            model = LinearRegression(tol=1e-14).fit(x, y)
        return np.r_[model.intercept_, model.coef_]

    def householder() -> Array:
        _, r = scipy.linalg.qr(augmented, mode="raw", check_finite=False)
        return scipy.linalg.solve_triangular(r[:-1, :-1], r[:-1, -1])

    yield "numpy normal equations", lambda: np.linalg.solve(design.T @ design, design.T @ y)
    yield "scikit-learn LinearRegression", scikit_learn
    yield "scipy QR", householder


def best_time(fit: Callable[[], Array], seconds: float) -> float:
    started, best, runs = time.perf_counter(), math.inf, 0
    while runs < 3 or time.perf_counter() - started < seconds:
        start = time.perf_counter()
        fit()
        best, runs = min(best, time.perf_counter() - start), runs + 1
    return best


def main() -> None:
    rows, width, seconds = map(int, sys.argv[2:])
    values = np.fromfile(sys.argv[1], dtype="<f8").reshape(width + 1, rows)
    x, y = values[:-1].T, values[-1]
    for peer, fit in [*polars_methods(x, y), *array_methods(x, y)]:
        estimates = [float(value) if math.isfinite(value) else None for value in fit()]
        # Threads of the previous method may still be spinning.
        time.sleep(0.3)
        print(
            json.dumps({"peer": peer, "seconds": best_time(fit, seconds), "estimates": estimates})
        )


if __name__ == "__main__":
    main()

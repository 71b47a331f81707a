"""Tails and quantiles of t, F and chi-squared, by quadrature of their densities in mpmath.

In s = ln x each density is log-concave, so Newton's method on the log of a tail converges from
anywhere, and a tail is a smooth, quickly decaying integral at any degrees of freedom.
"""

import itertools
import multiprocessing
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath
from mpmath import mp, mpf

mp.dps = 36

Real = Any
Case = tuple[str, float, float, str, float]

DEGREES = [1, 2, 3, 5, 10.5, 30, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 2e7, 1e8, 1e9]
F_DEGREES = [1, 2, 7, 30, 1e3, 1e6, 1e9]
TAILS = [0.4999, 0.3, 0.025, 1e-3, 1e-8, 1e-20, 1e-100, 1e-300]
F_TAILS = [0.4, 0.025, 1e-8, 1e-50, 1e-300]


def log_density(family: str, df1: float, df2: float) -> tuple[Callable[[Real], Real], Real, Real]:
    """The log density of s = ln x, with its mode and its spread. t is handled as t squared."""
    a, b = mpf(df1) / 2, mpf(df2) / 2
    if family == "chi_squared":
        constant = mp.loggamma(a) + a * mp.log(2)
        return (lambda s: a * s - mp.exp(s) / 2 - constant), mp.log(2 * a), 1 / mp.sqrt(a)
    constant = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b) - a * mp.log(a / b)
    spread = mp.sqrt(1 / a + 1 / b)
    return (lambda s: a * s - (a + b) * mp.log1p(a / b * mp.exp(s)) - constant), mpf(0), spread


def log_tail(density: Callable[[Real], Real], s: Real, spread: Real, direction: int) -> Real:
    """The log of the integral of the density from s onwards, in the given direction."""
    scale = direction / (abs(mp.diff(density, s)) + 1 / spread)
    height = density(s)

    def relative(u: Real) -> Real:
        drop = density(s + scale * u) - height
        return mp.exp(drop) if drop > -200 else mpf(0)

    cuts = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    return height + mp.log(abs(scale) * mp.quad(relative, cuts, method="gauss-legendre"))


def solve(case: Case) -> str | None:
    """A line with the quantile rounded to a double, and the exact tail at that double."""
    family, df1, df2, side, tail = case
    power = 2 if family == "t" else 1
    density, s, spread = log_density(family, *((1, df1) if family == "t" else (df1, df2)))
    direction = 1 if side == "upper" else -1
    step = spread
    while abs(step) > spread * mpf(10) ** -20:
        value = log_tail(density, s, spread, direction)
        step = (value - mp.log(power * mpf(tail))) * mp.exp(value - density(s))
        s += direction * (min(step, 3 * spread + abs(s) / 2) if step > 0 else step)
    quantile = float(mp.exp(s / power))
    if not 1e-305 < quantile < 1e305:
        return None
    exact = mp.exp(log_tail(density, power * mp.log(quantile), spread, direction)) / power
    return f"{family},{df1:g},{df2:g},{side},{tail!r},{quantile!r},{float(exact)!r}"


def scattered_cases() -> list[Case]:
    """Cases off the grid, where no argument is a round number."""
    generator = random.Random(1)
    cases: list[Case] = []
    for family in ["t", "chi_squared", "f", "f"] * 60:
        df1, df2 = (float(f"{10 ** generator.uniform(0, 9):.5g}") for _ in range(2))
        side = "upper" if family == "t" else generator.choice(["upper", "lower"])
        tail = float(f"{10 ** -(0.31 + 299 * generator.random() ** 2):.3g}")
        cases.append((family, df1, df2 if family == "f" else 0, side, tail))
    return cases


def main() -> None:
    sides = ["upper", "lower"]
    cases: list[Case] = [("t", df, 0, "upper", p) for df in DEGREES for p in TAILS]
    cases += [("chi_squared", df, 0, side, p) for df in DEGREES for side in sides for p in TAILS]
    cases += [("f", *rest) for rest in itertools.product(F_DEGREES, F_DEGREES, sides, F_TAILS)]
    cases += scattered_cases()
    with multiprocessing.Pool() as pool:
        lines = [line for line in pool.map(solve, cases, chunksize=8) if line]
    header = [f"# mpmath {mpmath.__version__}", "family,df1,df2,side,tail,quantile,exact_tail"]
    Path(sys.argv[1]).write_text("\n".join(header + lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

"""Least squares on ill-conditioned problems, by the normal equations in 250-digit arithmetic."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath
from mpmath import mp, mpf

mp.dps = 250

Real = Any
Row = dict[str, Any]
Design = Callable[[Row], list[Real]]

generator = random.Random(1)


def solve(name: str, formula: str, design: Design, rows: list[Row]) -> dict[str, Any]:
    """Fits the rows as doubles. A column `w` holds weights."""
    exact = [{k: v if isinstance(v, str) else mpf(v) for k, v in row.items()} for row in rows]
    x = mp.matrix([design(row) for row in exact])
    y = mp.matrix([row["y"] for row in exact])
    w = mp.diag([row.get("w", 1) for row in exact])
    inverse = mp.inverse(x.T * w * x)
    estimates = inverse * (x.T * w * y)
    fitted = x * estimates
    variance = ((y - fitted).T * w * (y - fitted))[0] / (x.rows - x.cols)
    return {
        "name": name,
        "formula": formula,
        "columns": {key: [row[key] for row in rows] for key in rows[0]},
        "estimate": [float(value) for value in estimates],
        "std_error": [float(mp.sqrt(variance * inverse[k, k])) for k in range(x.cols)],
        "sigma": float(mp.sqrt(variance)),
        "fitted": [float(value) for value in fitted],
        "fitted_error": [
            float(mp.sqrt(variance * (x[i, :] * inverse * x[i, :].T)[0])) for i in range(x.rows)
        ],
    }


def noise(scale: float = 1.0) -> float:
    return round(generator.gauss(0, 1), 4) * scale


def series(start: float, step: float, count: int = 30) -> list[Row]:
    return [{"t": start + step * i, "y": 5 + (i / 9 - 1) ** 3 + noise()} for i in range(count)]


def polynomial(name: str, degree: int, rows: list[Row]) -> dict[str, Any]:
    formula = f"y ~ poly(t, {degree}, raw = TRUE)"
    return solve(name, formula, lambda row: [row["t"] ** k for k in range(degree + 1)], rows)


def cases() -> list[dict[str, Any]]:
    grouped = [{**row, "g": "abcdef"[i % 6]} for i, row in enumerate(series(1735000000, 2, 42))]
    weighted = [{**row, "w": 10 ** generator.uniform(-6, 6)} for row in series(1990, 1)]
    twins = [{"a": (a := noise()), "b": a + noise(1e-11), "y": noise()} for _ in range(30)]
    quiet = [{"t": i + 0.1, "y": 3 + 2 * (i + 0.1) + noise(1e-12)} for i in range(30)]
    return [
        polynomial("tenth degree far from zero", 10, series(-8.8, 0.07, 80)),
        polynomial("sixth degree in years", 6, series(1995, 1)),
        polynomial("quadratic in a minute of timestamps", 2, series(1735000000.125, 2.01)),
        polynomial("cubic in a minute of timestamps", 3, series(1735000000, 2)),
        polynomial("cubic in a day of timestamps", 3, series(1735000000.3, 2880.7)),
        polynomial("cubic in years with weights over twelve decades", 3, weighted),
        polynomial("residuals in the fourteenth digit", 1, quiet),
        solve(
            "timestamps by group, without an intercept",
            "y ~ 0 + g + g:t",
            lambda row: [int(row["g"] == g) * v for v in (1, row["t"]) for g in "abcdef"],
            grouped,
        ),
        solve("columns equal to eleven digits", "y ~ a + b", lambda r: [1, r["a"], r["b"]], twins),
    ]


def main() -> None:
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases())
    versions = json.dumps({"mpmath": mpmath.__version__})
    text = f'{{"versions":{versions},"cases":[\n{lines}\n]}}\n'
    Path(sys.argv[1]).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()

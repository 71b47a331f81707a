"""Writes normal orthant probabilities, computed with mpmath.

Correlations of the form l[i] * l[j] reduce an orthant of any dimension to one integral. Other
matrices are covered in three dimensions by mvtnorm, in categorical.R.
"""

import random
import sys
from typing import Any

import mpmath

Number = Any

mpmath.mp.dps = 25


def log_probability(loadings: list[float], limits: list[float]) -> Number:
    def log_integrand(z: Number) -> Number:
        total = -z * z / 2
        for loading, limit in zip(map(mpmath.mpf, loadings), limits, strict=True):
            total += mpmath.log(mpmath.ncdf((limit - loading * z) / mpmath.sqrt(1 - loading**2)))
        return total

    # The integrand is log-concave, so a ternary search finds its peak.
    low, high = mpmath.mpf(-100), mpmath.mpf(100)
    while high - low > 1e-4:
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (left, high) if log_integrand(left) < log_integrand(right) else (low, right)
    peak = log_integrand(low)
    cliffs = [limit / loading for loading, limit in zip(loadings, limits, strict=True) if loading]
    points = {low + side * 12 / mpmath.mpf(3) ** power for side in (-1, 1) for power in range(8)}
    points |= {mpmath.mpf(cliff) for cliff in cliffs if abs(cliff - low) < 12}
    area = mpmath.quad(lambda z: mpmath.exp(log_integrand(z) - peak), sorted(points))
    return peak + mpmath.log(area / mpmath.sqrt(2 * mpmath.pi))


def main() -> None:
    generator = random.Random(1)
    lines = [f"# mpmath {mpmath.__version__}", "loadings,limits,log_probability"]
    # Products of these loadings are exact in binary.
    choices = [0.125, 0.375, 0.5, 0.625, 0.75, 0.875, 0.96875, 0.998046875]
    for size, count in [(2, 80), (3, 80), (4, 40), (5, 24), (6, 16), (7, 4), (8, 4)]:
        for case in range(count):
            spread = [0.7, 1.5, 3.0, 6.0][case % 4]
            loadings = [generator.choice([-1, 1]) * generator.choice(choices) for _ in range(size)]
            limits = [round(generator.gauss(0.3, spread), 2) for _ in range(size)]
            value = mpmath.nstr(log_probability(loadings, limits), 18)
            lines.append(f"{' '.join(map(str, loadings))},{' '.join(map(str, limits))},{value}")
    with open(sys.argv[1], "w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

"""Times whole runs from a file to a table of coefficients, beside polars with polars-ds.

The argument is the `regress` program. Its slopes must agree with the peer's.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 7
WIDTH = 20
SLOPES = [f"x{place}" for place in range(WIDTH)]


def write(folder: Path) -> None:
    import numpy as np
    import polars as pl

    random = np.random.default_rng(1)
    x = random.normal(size=(WIDTH, 1_000_000))
    predictor = x.T @ (0.3 * random.normal(size=WIDTH))
    y = predictor + random.normal(size=len(predictor))
    event = (random.logistic(size=len(predictor)) < predictor).astype(int)
    frame = pl.DataFrame({**dict(zip(SLOPES, x, strict=True)), "y": y, "event": event})
    frame.write_csv(folder / "six decimals.csv", float_precision=6)
    frame.head(485_000).write_csv(folder / "every digit.csv")
    frame.write_csv(
        folder / "decimal commas.csv", separator=";", decimal_comma=True, float_precision=6
    )
    frame.write_parquet(folder / "zstd.parquet")
    with (folder / "long.csv").open("wb") as long:
        for part in range(10):
            frame.write_csv(long, float_precision=6, include_header=part == 0)
    os.sync()


def peer(path: Path) -> None:
    import polars as pl
    import polars_ds as pds

    start, columns, is_comma = time.perf_counter(), [*SLOPES, "y"], "commas" in path.name
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path, columns=columns)
    else:
        frame = pl.read_csv(path, columns=columns, separator=",;"[is_comma], decimal_comma=is_comma)
    report = frame.select(pds.lin_reg_report(*SLOPES, target="y", add_bias=True))
    slopes = report.unnest(report.columns[0])["beta"].to_list()[:WIDTH]
    print(json.dumps({"slopes": slopes, "seconds": time.perf_counter() - start}))


def run(command: list[str], piped: Path | None = None) -> tuple[float, float, str]:
    """The seconds that a command takes, its peak resident megabytes, and its output."""
    start = time.perf_counter()
    feeder = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    child = subprocess.Popen(
        command, stdin=feeder.stdout if feeder else None, stdout=subprocess.PIPE, text=True
    )
    assert child.stdout
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, output


def fit(program: str, kind: str, path: Path | str) -> list[str]:
    formula = "y ~ . - event" if kind == "linear" else "event ~ . - y"
    return [program, "fit", kind, str(path), formula, "--format", "json"]


def compare(program: str, path: Path) -> None:
    commands = [fit(program, "linear", path), [sys.executable, __file__, "--peer", str(path)]]
    ours, theirs = zip(*([run(command) for command in commands] for _ in range(RUNS)), strict=True)
    found = [row["estimate"] for row in json.loads(ours[0][2])["coefficients"][1:]]
    expected = json.loads(theirs[0][2])["slopes"]
    assert all(abs(a - b) < 1e-9 for a, b in zip(found, expected, strict=True)), path
    own, whole = min(ours)[0], min(theirs)[0]
    loaded = min(json.loads(output)["seconds"] for _, _, output in theirs)
    print(
        f"| {path.name}, {path.stat().st_size / 1e6:.0f} MB | {1e3 * own:.0f} | {1e3 * whole:.0f} "
        f"| {whole / own:.1f}× | {1e3 * loaded:.0f} | {loaded / own:.1f}× |"
    )


def scale(program: str, folder: Path, kind: str, is_piped: bool) -> None:
    def best(path: Path, runs: int) -> tuple[float, float]:
        command = fit(program, kind, "-" if is_piped else path)
        results = [run(command, path if is_piped else None) for _ in range(runs)]
        return min(results)[0], max(memory for _, memory, _ in results)

    (short, _), (long, memory) = (
        best(folder / "six decimals.csv", RUNS),
        best(folder / "long.csv", 3),
    )
    name = f"{kind}, {'piped' if is_piped else 'from a file'}"
    print(f"| {name} | {short:.2f} | {long:.2f} | {long / short / 10:.2f}× | {memory:.0f} |")


def main(program: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        # A child's peak memory starts at its parent's, so this process must stay small.
        subprocess.run([sys.executable, __file__, "--write", name], check=True)
        folder = Path(name)
        print("| File | regress, ms | Peer, ms | Ratio | Peer after its imports, ms | Ratio |")
        for file in ["six decimals.csv", "every digit.csv", "decimal commas.csv", "zstd.parquet"]:
            compare(program, folder / file)
        print("\n| Fit | 200 MB, s | 2 GB, s | Time per row | Peak memory, MB |")
        for kind in ["linear", "logit"]:
            for is_piped in [False, True]:
                scale(program, folder, kind, is_piped)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", place]:
            write(Path(place))
        case ["--peer", place]:
            peer(Path(place))
        case [place]:
            main(place)

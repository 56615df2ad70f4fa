"""ELDON beside pi, on one llama-server build and one model with random weights, doing the same forced work.

Tokens are counted on the tiny Gemma, in a minute or two. With --timed the race is run on one of E4B's shape, which
takes 4 GB of disk and, on two cores, a quarter of an hour. ELDON_LLAMA_EXE chooses the build.
"""

import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import geometric_mean

from benchmarks.race.chart import chart
from benchmarks.race.laps import Lap, laps
from benchmarks.race.runtimes import Eldon, Pi
from benchmarks.race.workloads import WORKLOADS
from eldon.cli.printing import table
from tests.support import lab

CONTEXT = 8192
AMPLE_CONTEXT = 32_768
"""Nothing overflows it, so it shows the floor."""

Results = dict[str, dict[str, Lap]]


def race(size: str, context: int, names: list[str]) -> Results:
    program, model, results = lab.llama_server(), lab.random_gemma(size), {}
    Pi.installed()
    with tempfile.TemporaryDirectory() as top:
        for kind in (Eldon, Pi):
            runtime = kind(program, model, context, Path(top, kind.name), Path(top, "work"))
            # pi keeps nothing from one server to the next, so only its floor needs the earlier one.
            results[kind.name] = laps(runtime, names, warm_up=kind is Eldon or context == AMPLE_CONTEXT)
    for name in names:
        assert results["ELDON"][name].files == results["pi"][name].files, f"{name} left different files"
    return results


def show_tokens(results: Results, floors: Results) -> None:
    rows = [
        (name, runtime, f"{used:,}", f"{floor:,}", f"{used / floor:.2f}", f"{results[runtime][name].usage.decoded:,}")
        for name in results["pi"]
        for runtime in results
        for used, floor in [(results[runtime][name].usage.prefilled, floors[runtime][name].new_tokens)]
    ]
    table([("WORKLOAD", "RUNTIME", "PREFILLED", "FLOOR", "RATIO", "DECODED"), *rows])


def show_times(results: Results, floors: Results) -> None:
    ours, theirs = results["ELDON"], results["pi"]
    rows = []
    for name, lap in ours.items():
        floor, plain = floors["ELDON"][name], theirs[name].usage
        least = floor.new_tokens * plain.prefill_seconds / plain.prefilled
        least += floor.usage.decoded * plain.decode_seconds / plain.decoded
        seconds = (lap.seconds, theirs[name].seconds, least)
        rows.append((name, *(f"{value:.1f}" for value in seconds), f"{theirs[name].seconds / lap.seconds:.2f}"))
    table([("WORKLOAD", "ELDON S", "PI S", "ELDON'S FLOOR AT PI'S RATES", "PI / ELDON"), *rows])
    print(f"Geometric mean: {geometric_mean(theirs[name].seconds / ours[name].seconds for name in ours):.2f}")
    first = [next(iter(each.values())).to_first_token for each in (ours, theirs)]
    print(f"From the model loaded to the first token: ELDON {first[0]:.2f} s, pi {first[1]:.2f} s")


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="WORKLOAD")
    parser.add_argument("--timed", action="store_true", help="run it on a model of E4B's shape, and give wall times")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="with --timed, draw them")
    arguments = parser.parse_args()
    floors = race("tiny", AMPLE_CONTEXT, arguments.only)
    results = race("e4b" if arguments.timed else "tiny", CONTEXT, arguments.only)
    # How often the clock moved on is part of ELDON's new text, so its own run shows its floor where nothing was folded.
    floors["ELDON"] |= {name: lap for name, lap in results["ELDON"].items() if name != "overflow"}
    show_tokens(results, floors)
    if arguments.timed:
        show_times(results, floors)
        if arguments.chart:
            arguments.chart.write_text(chart(results, "Seconds on Gemma 4 E4B's shape: random weights, forced output"))


main()

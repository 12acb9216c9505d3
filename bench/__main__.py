"""Times rankex against its peers on one thread, and prints a table of nanoseconds per document."""

import argparse
import platform
import re
from pathlib import Path

from bench.contest import Result, hold, peak_gigaflops
from bench.workloads import WORKLOADS


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def print_rows(title: str, results: list[Result], limit: float | None) -> None:
    first = results[0].nanoseconds or 0
    for result in results:
        time, note = result.nanoseconds, result.note
        if limit and result is results[0]:
            note += f"; {limit / first:.0%} of the FMA peak"
        cells = (figure(time), f"{figure(time / first)}×") if time else ("", "")
        row = " | ".join((title, result.name, *cells, note))
        print(f"| {row} |", *result.steps, sep="\n", flush=True)
        title = ""


def draw(chart: Path, contests: dict[str, list[Result]]) -> None:
    """A bar for each workload: how many times faster rankex is than the best peer."""
    from matplotlib import pyplot

    labels, ratios = [], []
    for title, results in contests.items():
        peers = [
            (peer.nanoseconds, peer.name) for peer in results if peer.nanoseconds and peer.is_peer
        ]
        if peers and results[0].nanoseconds:
            labels.append(f"{title}: {min(peers)[1]}")
            ratios.append(min(peers)[0] / results[0].nanoseconds)
    pyplot.rcParams["svg.fonttype"] = "none"
    canvas, axes = pyplot.subplots(figsize=(8, 1 + 0.3 * len(labels)), layout="constrained")
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1)
    axes.bar_label(bars, [f"{figure(ratio)}×" for ratio in ratios], padding=3)
    axes.set(xscale="log", xlabel="time of the fastest peer / time of rankex")
    axes.set_xlim(min(0.7, min(ratios) / 1.5), max(ratios) * 1.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    canvas.savefig(chart, metadata={"Date": None} if chart.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--documents", type=int, nargs="+", help="such as 1 10 100 1000 100000")
    parser.add_argument("--rounds", type=int, default=15, help="turns that each side gets")
    parser.add_argument("--variants", action="store_true", help="also other spellings, passes off")
    parser.add_argument("--steps", action="store_true", help="show the time of each instruction")
    parser.add_argument("--instruction-set", default="", help="for rankex, such as avx2")
    parser.add_argument("--chart", type=Path, help="write a chart to this .svg or .png file")
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no workload {', '.join(sorted(unknown))}")

    peak = peak_gigaflops()
    print(f"{processor()}, FMA peak {peak:.0f} GFLOP/s\n")
    print("| Workload | Engine | ns per document | Time against the first | Note |")
    print("|---|---|--:|--:|---|")
    contests = {}
    for name in arguments.workloads or WORKLOADS:
        make, usual, most = WORKLOADS[name]
        for documents in arguments.documents or [usual]:
            if documents > most:
                continue
            title = f"{name}, {documents:,}" if arguments.documents else name
            try:
                workload = make(documents)
            except ImportError as error:
                print(f"{title} is left out; absent: {error.name or error}\n")
                continue
            for setup in (*workload.ours.values(), *workload.variants.values()):
                setup.instruction_set = arguments.instruction_set
            contests[title] = hold(
                workload, documents, arguments.rounds, arguments.variants, arguments.steps
            )
            print_rows(title, contests[title], workload.flops and workload.flops / peak)
    if arguments.chart:
        draw(arguments.chart, contests)


if __name__ == "__main__":
    main()

"""Print the results of the speed benchmark as tables, and plot them."""

from pathlib import Path
from typing import Any

from camer_integrations.bench import output
from camer_integrations.bench.speed.floor import Timing
from camer_integrations.bench.speed.processes import MEMORIES_A_USER, WORKERS
from camer_integrations.bench.speed.sizes import Sizes


def show(results: dict[str, Any]) -> None:
    sizes, stores, huge = Sizes(**results["sizes"]), results["stores"], results["huge user"]
    output.note(
        f"{results['machine']}. Times are medians; the floor is one bare float32 embedding of the same text.\n"
        f"{sizes.embedded:,} memories were embedded; the stores hold those and slightly moved copies.\n"
    )
    labels = {
        "recall": "recall",
        "turn": "recall after a remember",
        "remember": "remember",
        "search": "search",
        "profile": "an unchanged profile",
        "first recall": f"first recall, {sizes.first:,} memories",
    }
    rows = [
        [label, *(_format_timing(result["calls"][call]) for result in stores.values())]
        for call, label in labels.items()
    ]
    rows.append([f"recall, over that at {sizes.few:,}", *(f"{result['growth']:.2f}×" for result in stores.values())])
    rows.append(["new process to its first recall", *(f"{result['cold s']:.1f} s" for result in stores.values())])
    output.table(f"Times the floor, at {sizes.many:,} memories", ["", *stores], rows)
    if "PostgreSQL" not in stores:
        output.note("Give --postgres URL to measure PostgreSQL too.\n")

    output.note(f"A recall over three scopes takes {results['scopes']['ratio']:.2f}× one over a single user.\n")

    rows = [[name, _format_timing(timed)] for name, timed in results["rivals"].items()]
    output.table("Other libraries, with the same memories and embedder", ["", "search"], rows)
    if "LangGraph InMemoryStore" in results["rivals"]:
        output.note(
            "LangGraph's InMemoryStore stood in for its SqliteStore, which needs langgraph-checkpoint-sqlite "
            "and a Python that can load SQLite extensions.\n"
        )

    rows = [[name, *(f"{rate:.0f}" for rate in rates.values())] for name, rates in results["workers"].items()]
    output.table(f"Rounds a second by workers, at {sizes.few:,} memories", ["", *map(str, WORKERS)], rows)

    row = [
        _format_timing(huge),
        f"{huge['first recall s']:.1f} s",
        f"{huge['peak MB']:.0f} MB",
        f"{huge['same top ten']:.1%}",
    ]
    headers = ["recall", "first recall", "peak memory", "top ten as in an exact search"]
    output.table(f"One user with {sizes.huge:,} memories", ["", *headers], [["SQLite", *row]])

    peaks = list(results["many users"].items())
    peaks = [peaks[(len(peaks) - 1) * tenths // 10] for tenths in (1, 2, 5, 10)]
    output.table(
        f"Peak memory by users served, with {MEMORIES_A_USER} memories each and a cache of {_format_cache_size(sizes)}",
        ["", *(f"{users:,}" for users, _ in peaks)],
        [["SQLite", *(f"{peak:.0f} MB" for _, peak in peaks)]],
    )

    _show_bulk(results["bulk add"], results["growth"], sizes)
    _show_long_messages(results["long messages"], sizes)
    if "fleet" in results:
        _show_fleet(results["fleet"], sizes)
    else:
        output.note("Give --pooler URL to measure many users on PostgreSQL.")


def _show_bulk(add: dict[str, float] | None, growth: dict[str, dict[str, float]], sizes: Sizes) -> None:
    if add:
        output.note(
            f"An add of {sizes.many:,} texts takes {add['one core s']:.1f} s on one core and "
            f"{add['two cores s']:.1f} s on two: {add['ratio']:.2f}× as fast.\n"
        )
    else:
        output.note("Comparing an add on one core and on two needs Linux and two cores.\n")
    rows = [
        [name, f"{result['few ms']:.1f}", f"{result['many ms']:.1f}", f"{result['ratio']:.1f}×"]
        for name, result in growth.items()
    ]
    output.table("Milliseconds by the number of memories", ["", f"{sizes.few:,}", f"{sizes.many:,}", "growth"], rows)


def _show_long_messages(shapes: dict[str, Any], sizes: Sizes) -> None:
    short, long = sizes.message, sizes.long_message
    columns = [(verb, length) for verb in ("remember", "recall") for length in (short, long)]
    headers = [f"{verb}, {length / 1000:,g} kB" for verb, length in columns]
    rows = [
        [
            shape,
            *(by_length[length][verb] for verb, length in columns),
            f"{by_length[long]['remember'] / by_length[short]['remember']:.1f}×",
            by_length[long]["locked ms a statement"],
        ]
        for shape, by_length in shapes.items()
    ]
    output.table("Seconds for one long message", ["", *headers, "growth", "ms locked a statement"], rows)


def _show_fleet(fleet: dict[str, Any], sizes: Sizes) -> None:
    calls = fleet["calls"]
    output.records(
        f"{sizes.users:,} users on PostgreSQL, a tenth of them in the caches. A turn is a recall and a remember",
        {
            name: {
                percentile: _format_timing({"ms": ms, "x floor": ms / fleet["floor ms"]})
                for percentile, ms in percentiles.items()
            }
            for name, percentiles in calls.items()
        },
    )
    output.note(
        f"A first recall takes {calls['first recall']['p50'] / calls['later recall']['p50']:.1f}× a later one. "
        f"A worker peaks at {fleet['peak MB']:.0f} MB, with a cache of {fleet['cache MB']:.0f} MB. "
        f"A memory takes {fleet['bytes a memory']:,.0f} bytes in the database."
    )


def draw(results: dict[str, Any], out: Path) -> None:
    sizes = Sizes(**results["sizes"])
    camer_timings = {f"Camer recall, {name}": result["calls"]["recall"] for name, result in results["stores"].items()}
    ratios = {name: timed["x floor"] for name, timed in (camer_timings | results["rivals"]).items()}
    with output.figure(out / "speed.png", width=13) as figure:
        left, middle, right = figure.subplots(1, 3)
        bars = left.barh(
            list(ratios), list(ratios.values()), color=["C0" if n in camer_timings else "C7" for n in ratios]
        )
        left.bar_label(bars, fmt="%.1f", padding=3)
        left.axvline(1, color="black", linewidth=0.8)
        left.invert_yaxis()
        left.set(title=f"One query, {sizes.many:,} memories", xlabel="Times one bare embedding", xscale="log")
        left.set_xlim(min(ratios.values()) / 2, max(ratios.values()) * 3)
        for name, rates in results["workers"].items():
            middle.plot(list(rates), list(rates.values()), marker="o", label=name)
        middle.set(title="Throughput", xlabel="Workers", ylabel="Rounds a second", xticks=WORKERS, ylim=(0, None))
        middle.legend()
        peaks = results["many users"]
        right.plot(list(peaks), list(peaks.values()), marker=".")
        right.set(title=f"Memory with a cache of {_format_cache_size(sizes)}", xlabel="Users served", ylabel="Peak MB")
        right.set_ylim(0, 1.2 * max(peaks.values()))


def _format_timing(timed: Timing) -> str:
    return f"{timed['x floor']:.1f}× ({timed['ms']:.1f} ms)"


def _format_cache_size(sizes: Sizes) -> str:
    return f"{sizes.cache_bytes / 2**20:.3g} MiB"

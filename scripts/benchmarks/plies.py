"""Building plies, beside release 3."""

import heapq
import itertools
import json
import shutil
import statistics
import threading
from dataclasses import dataclass
from pathlib import Path

from .timing import KIWIPETE, PROMOTING, Json, Options, fresh, row, run, table

STORE = Path("uniqpos-data")
# A root is built to the first ply with this many positions, which takes release 3 some seconds.
ENOUGH_POSITIONS = 20_000_000
DEEPEST_PLY = 40
CORES = 64


@dataclass
class Built:
    seconds: float
    plies: list[Json]
    peak_disk: int

    def bytes_each(self) -> float:
        return float(self.plies[-1]["bytes"] / self.plies[-1]["unique"])

    def earlier_seconds(self) -> float:
        """The time of all but the last ply."""
        return self.seconds - float(sum(self.plies[-1]["seconds"].values()))


def size_of_store() -> int:
    size = 0
    for file in STORE.glob("**/*"):
        try:
            size += file.stat().st_size
        except FileNotFoundError:
            continue
    return size


def build(flags: str, program: str = "uniqpos") -> Built:
    timed = fresh(f"build {flags}", "plies", program=program)
    return Built(timed.seconds, json.loads(timed.out)["plies"], size_of_store())


def build_watching_disk(flags: str, interval: float, program: str = "uniqpos") -> Built:
    sizes, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(interval):
            sizes.append(size_of_store())

    shutil.rmtree(STORE, ignore_errors=True)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    built = build(flags, program)
    finished.set()
    watcher.join()
    return Built(built.seconds, built.plies, max(*sizes, built.peak_disk))


def last_digest(built: Built) -> str:
    """Of the store that was built last. This build reads every format."""
    ply = len(built.plies) - 1
    checked = run(f"exec uniqpos verify --ply {ply} --threads 2 --json", "digest")
    return str(json.loads(checked.out)["plies"][-1]["digest"])


def beside_release(options: Options, name: str, flags: str) -> None:
    """Prints how many times as fast as release 3 this build is."""
    ours, gains, digests = [], [], set()
    for index in range(options.rounds):
        old = build(flags, "uniqpos-3")
        digests |= {last_digest(old)} if index == 0 else set()
        ours.append(build(flags))
        digests |= {last_digest(ours[-1])} if index == 0 else set()
        gains.append(old.seconds / ours[-1].seconds)
    if len(digests) != 1:
        raise SystemExit(f"{name}: the digests differ")
    seconds, gain = statistics.median(it.seconds for it in ours), statistics.median(gains)
    sizes = f"{ours[0].bytes_each():.3f} B/position, release 3 {old.bytes_each():.3f}"
    row(name, f"{seconds:.2f} s; {gain:.2f}x release 3; {sizes}")


def check_forecast(flags: str, built: Built) -> None:
    forecast = json.loads(fresh(f"build {flags} --dry-run", "plies").out)["plies"]
    seconds = sum(ply["seconds"] for ply in forecast) / built.seconds
    disk = max(ply["peak_disk"] for ply in forecast) / built.peak_disk
    peak = f"{built.peak_disk / 1e9:.2f} GB"
    row("  --dry-run", f"{seconds:.2f} of the time; {disk:.2f} of the peak disk, which is {peak}")


def ply_8(options: Options) -> None:
    beside_release(options, "build --ply 8", "--ply 8")
    costs = [
        build("--ply 8 --mem 64M").seconds / build("--ply 8").seconds for _ in range(options.rounds)
    ]
    row("  in 64M", f"{statistics.median(costs):.2f}x the time in 512M")
    check_forecast("--ply 8", build_watching_disk("--ply 8", 0.2))


def ply_9(options: Options) -> None:
    beside_release(options, "build --ply 9", "--ply 9")


def no_weights(options: Options) -> None:
    pairs = [(build("--ply 9"), build("--ply 9 --no-weights")) for _ in range(options.rounds)]
    gain = statistics.median(exact.seconds / bare.seconds for exact, bare in pairs)
    seconds = statistics.median(bare.seconds for _, bare in pairs)
    size = f"{pairs[0][1].bytes_each():.3f} B/position"
    row("build --ply 9 --no-weights", f"{seconds:.1f} s; {gain:.2f}x as fast as with; {size}")


def threads(options: Options) -> None:
    gains, growth = [], []
    for _ in range(options.rounds):
        together = build_watching_disk("--ply 9", 2)
        gains.append(build("--ply 9 --threads 1").seconds / together.seconds)
        growth.append(together.seconds / together.earlier_seconds() - 1)
    gain = statistics.median(gains)
    row("build --ply 9", f"{together.seconds:.1f} s; {gain:.2f}x as fast as on one thread")
    row("  ply 9 alone", f"{statistics.median(growth):.1f}x plies 1 to 8")
    check_forecast("--ply 9", together)


def ply_10(_: Options) -> None:
    built = build_watching_disk("--ply 10 --count-only", 10)
    last = built.plies[10]
    cost = built.seconds / built.earlier_seconds()
    row("build --ply 10 --count-only", f"{built.seconds:.0f} s; {cost:.1f}x its plies 1 to 9")
    row("  positions", f"{last['unique']:,}; {last['once']:,} reached once")
    check_forecast("--ply 10 --count-only", built)


def ply_10_without_weights(_: Options) -> None:
    """One pair of runs, each from nothing."""
    flags = "--ply 10 --no-weights --count-only"
    ours, old = (build_watching_disk(flags, 2, it) for it in ("uniqpos", "uniqpos-3"))
    if [ours.plies[10][it] for it in ("unique", "once")] != [
        old.plies[10][it] for it in ("unique", "once")
    ]:
        raise SystemExit("ply 10: the counts differ")
    gain = old.seconds / ours.seconds
    row(f"build {flags}", f"{ours.seconds:.0f} s; release 3 {old.seconds:.0f} s; {gain:.2f}x")
    row("  peak disk", f"{ours.peak_disk / 1e9:.2f} GB; release 3 {old.peak_disk / 1e9:.2f} GB")


def verifying(_: Options) -> None:
    """Both programs read the same store."""
    build("--ply 9 --no-weights")
    work = "verify --ply 9 --threads 2 --mem 512M --json"
    ours, old = (run(f"exec {it} {work}", "digest") for it in ("uniqpos", "uniqpos-3"))
    if len({json.loads(it.out)["plies"][-1]["digest"] for it in (ours, old)}) != 1:
        raise SystemExit("ply 9: the digests differ")
    gain = old.seconds / ours.seconds
    row(
        "verify --ply 9, without weights",
        f"{ours.seconds:.1f} s; release 3 {old.seconds:.1f} s; {gain:.2f}x",
    )


def many_threads(_: Options) -> None:
    """What 64 threads cost in work and in disk, on however many cores there are."""

    def built(flags: str) -> tuple[float, Built]:
        shutil.rmtree(STORE, ignore_errors=True)
        timed = run(f"exec uniqpos build --ply 8 --json {flags}", "plies")
        return timed.cpu, Built(timed.seconds, json.loads(timed.out)["plies"], size_of_store())

    for memory in ("", "--mem 512M"):
        (few_cpu, few), (cpu, many) = (built(f"--threads {it} {memory}") for it in (2, CORES))
        costs = (
            f"{cpu / few_cpu:.2f}x the CPU of two; {many.peak_disk / few.peak_disk:.2f}x the store"
        )
        row(f"build --ply 8 --threads {CORES} {memory}", costs)
        shutil.rmtree(STORE)
        dry_run = run(f"exec uniqpos build --ply 8 --json --threads {CORES} {memory} --dry-run")
        forecast = json.loads(dry_run.out)["plies"]
        seconds = sum(ply["seconds"] for ply in forecast) / many.seconds
        size = sum(ply["bytes"] for ply in forecast) / many.peak_disk
        row("  --dry-run", f"{seconds:.2f} of the time; {size:.2f} of the store")


def deep_enough(origin: str) -> int:
    shutil.rmtree(STORE, ignore_errors=True)
    for ply in range(1, DEEPEST_PLY):
        built = run(f"exec uniqpos build {origin} --ply {ply} --threads 2 --json", "plies")
        if json.loads(built.out)["plies"][ply]["unique"] >= ENOUGH_POSITIONS:
            return ply
    return DEEPEST_PLY


def chess960_starts() -> list[str]:
    starts = []
    for men in sorted(set(itertools.permutations("rnbqkbnr"))):
        rank = "".join(men)
        on_both_colours = (rank.index("b") + rank.rindex("b")) % 2 == 1
        if on_both_colours and rank.index("r") < rank.index("k") < rank.rindex("r"):
            starts.append(f"{rank}/pppppppp/8/8/8/8/PPPPPPPP/{rank.upper()} w KQkq -\n")
    return starts


def other_roots(options: Options) -> None:
    beside_release(options, "Kiwipete, ply 6", f"--ply 6 --fen {KIWIPETE}")
    beside_release(options, "pawns about to promote, ply 8", f"--ply 8 --fen '{PROMOTING}'")
    Path("starts.epd").write_text("".join(chess960_starts()))
    beside_release(options, "all 960 starts, ply 4", "--ply 4 --roots starts.epd --chess960")
    rows = table("game-positions.tsv") + table("roots.tsv")
    for fen, name in {cells[1]: cells[0] for cells in rows}.items():
        origin = f"--fen '{fen}'"
        ply = deep_enough(origin)
        beside_release(options, f"{name} {fen[:16]}, ply {ply}", f"--ply {ply} {origin}")


def time_on_cores(units: list[float]) -> float:
    """When the last unit ends, if each in turn goes to the first core that is free."""
    cores = [0.0] * CORES
    for seconds in units:
        heapq.heapreplace(cores, cores[0] + seconds)
    return max(cores)


def units(_: Options) -> None:
    """Times each unit of ply 9 as a process of its own, with the plan that 64 threads get."""
    build("--ply 8")

    def seconds(phase: str, task: str, resources: str = "--threads 1 --mem 256M") -> float:
        flags = f"--quiet --phase {phase} --task {task} --at 9 {resources}"
        return run(f"exec uniqpos cluster unit {flags} build --ply 9").seconds

    serial = seconds("prepare", "0/1", f"--threads {CORES} --mem 16G")
    plan = json.loads((STORE / "ply-09/plan.json").read_text())["body"]["plan"]
    counts = {"partition": plan["units"], "deduplicate": plan["layout"]["shards"]}
    phases = [
        [seconds(phase, f"{unit}/{count}") for unit in range(count)]
        for phase, count in counts.items()
    ]
    serial += run("exec uniqpos build --ply 9 --threads 2 --mem 512M", "9,183,421,888").seconds
    work = serial + sum(map(sum, phases))
    longest = max(map(max, phases))
    busy = work / CORES / (serial + sum(map(time_on_cores, phases)))
    row("the units of ply 9", f"{counts}; {work:.0f} s in all, and {serial:.2f} s of it serial")
    row("  the longest", f"{longest:.2f} s; {longest / work:.2%} of all")
    row(f"  on {CORES} cores", f"{busy:.0%} busy")

"""Streams ply 7 into duckdb. It is a process of its own, so that its peak of memory can be read."""

import resource
import time

import duckdb
import uniqpos


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


store = uniqpos.Store("uniqpos-data")
query = "select count(*), bit_xor(columns(*)) from ply"
# A small ply first, so that the libraries are loaded.
ply = store.ply(2, "board")
duckdb.execute(query).fetchall()

before, start = peak_mib(), time.perf_counter()
ply = store.ply(7, "board", mem="64M")
[(rows, *_)] = duckdb.execute(query).fetchall()
rate = rows / (time.perf_counter() - start) / 1e6
assert rows == store.stats(7).unique
print(
    f"{rate:.0f} million rows a second; {peak_mib() - before:.0f} MiB more at the peak, with mem=64M"
)

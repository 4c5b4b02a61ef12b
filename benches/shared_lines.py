#!/usr/bin/env python3
"""Counts a two-thread workload's writes to cache lines that the other thread uses too.

Usage: shared_lines.py PATH_TO_MEASURE WORKLOAD [CONTENDER]

`cargo compare` builds the program, as target/release/measure and target/lto/measure.

Valgrind runs the threads in turns and traces every access. A write is shared if the other thread
read or wrote the same 64-byte line in its last turn: on real cores, the line would have to move.
"""

import re
import subprocess
import sys
from pathlib import Path

OPS = 128 * 1024
WARM_UP_OPS = 16 * 1024
MAIN_THREAD = b"1"
# A shorter turn was spent waiting for the other thread, and is joined to the turn before.
SHORTEST_TURN = 2000
TURN_STARTS = re.compile(rb"SCHED\[(\d+)\]: +acquired lock")


def count_writes(trace):
    """Returns how many writes the workers made, and how many of them were shared."""
    writes = shared = accesses = 0
    thread, lines, others, last_turn = MAIN_THREAD, set(), set(), {}
    for entry in trace:
        if entry[:1] == b" " and thread != MAIN_THREAD:
            line = int(entry[3 : entry.index(b",")], 16) // 64
            lines.add(line)
            accesses += 1
            if entry[1:2] != b"L":
                writes += 1
                shared += line in others
        elif entry[:1] == b"-" and (turn := TURN_STARTS.search(entry)) and turn[1] != thread:
            if accesses < SHORTEST_TURN:
                lines |= last_turn.get(thread, set())
            last_turn[thread] = lines
            thread, lines, accesses = turn[1], set(), 0
            others = set().union(*(seen for other, seen in last_turn.items() if other != thread))
    return writes, shared


def main():
    if len(sys.argv) not in (3, 4) or not re.fullmatch(r"(lease|capped|churn|batch).*/2", sys.argv[2]):
        sys.exit(__doc__ + "\nWORKLOAD is lease/2, capped/2, churn/2, batch/2 or a variant of one.")
    program, workload, contender = [*sys.argv[1:], "bandolier"][:3]
    # The path of `compare` will do too: `measure` is beside it.
    measure = Path(program).absolute().with_name("measure")
    valgrind = "valgrind --tool=lackey --trace-mem=yes --trace-sched=yes --fair-sched=yes --log-fd=1"
    command = [*valgrind.split(), str(measure), "run", workload, str(OPS), contender]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        writes, shared = count_writes(run.stdout)
    if run.returncode != 0 or writes == 0:
        sys.exit(f"no trace from: {' '.join(command)}")
    ops = 2 * (OPS + WARM_UP_OPS)
    print(f"{workload}, {contender}: {writes / ops:.1f} writes an operation, {shared / ops:.3f} shared")


if __name__ == "__main__":
    main()

#!/usr/bin/env bash
# Writes one of everything that a release can leave on disk, for tests/cli/fixtures.rs.
# Usage: scripts/make-fixtures.sh RELEASED_PROGRAM FOLDER
set -euo pipefail
program=$(realpath "$1")
mkdir -p "$2"
cd "$2"

ending="8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -"
kings="4k3/8/8/8/8/8/8/4K3 w - -"
morphy="kbK5/pp6/1P6/8/8/8/8/R7 w - -"

run() { "$program" "$@" --quiet --threads 1 --mem 32M >/dev/null; }

# Cluster units stop a job at an exact point: unit STORE PHASE TASK JOB...
unit() { run cluster unit --dir "$1" --fen "$ending" --phase "$2" --task "$3" "${@:4}"; }

build=(--at 4 build --ply 4 --shards 3)
unit planned prepare 0/1 "${build[@]}"
cp -r planned partitioned
unit partitioned partition 0/1 "${build[@]}"
cp -r partitioned half-counted
unit half-counted deduplicate 0/3 "${build[@]}" --count-only
cp -r partitioned half-merged
unit half-merged deduplicate 0/3 "${build[@]}"
cp -r half-merged uncommitted
unit uncommitted deduplicate 0/1 "${build[@]}"

count=(perft --from-ply 4 --depth 3)
cp -r uncommitted stopped-count
unit stopped-count prepare 0/1 "${count[@]}"
unit stopped-count partition 0/1 "${count[@]}"
unit stopped-count count 0/2 "${count[@]}"

count=(perft --from-ply 3 --depth 5 --standalone)
unit stopped-standalone prepare 0/1 "${count[@]}"
unit stopped-standalone count 0/2 "${count[@]}"

run build --dir wide --fen "$kings" --ply 28 --keep last

printf '%s\n' "fen,weight" "$ending,3" "$kings,5" "$morphy,7" >roots.csv
run build --dir roots --roots roots.csv --ply 2

echo "$morphy bm #2;" >problems.epd
run solve --dir problems --epd problems.epd

printf '%s\n\n' "1.d4 Nf6 2.c4 e6 1-0" "1.c4 Nf6 2.d4 g6 1/2-1/2" >games.pgn
run book build games.pgn --out book.txt
run book build games.pgn --out book.bin

find . -name lock -delete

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

run build --dir start --ply 3 --shards 2
run perft --dir start --from-ply 3 --depth 2

# A census, a count with a certificate, a check and a deep verification, each stopped halfway.
cp -r uncommitted stopped-census
run census --dir stopped-census --ply 3
unit stopped-census prepare 0/1 --of 4 census --ply 4 --tasks 2
unit stopped-census partition 0/1 --of 4 census --ply 4 --tasks 2
unit stopped-census deduplicate 0/2 --of 4 census --ply 4 --tasks 2

run perft --dir certified --fen "$ending" --from-ply 2 --depth 3 --certificate certificate.json
run perft --fen "$ending" --depth 7 --certificate certificate.json
cp -r uncommitted stopped-check
check=(--dir stopped-check --of 4 check certificate.json --share 1 --seed 1)
run cluster unit --phase prepare "${check[@]}"
run cluster unit --phase check --task 0/2 "${check[@]}"

cp -r stopped-check stopped-verify
rm -r stopped-verify/scan-*
unit stopped-verify prepare 0/1 --of 0 verify --deep

count=(perft --from-ply 2 --depth 20 --dir stopped-few-men --fen "$kings")
run build --ply 2 --shards 2 --dir stopped-few-men --fen "$kings"
run cluster unit --phase prepare "${count[@]}"
run cluster unit --phase count --task 0/2 "${count[@]}"

# The two other ways in which a ply is cut: with heavy groups, and by crowded keys.
run build --dir heavy --fen "4k3/8/8/8/8/8/8/RNBQKBNR w KQ -" --ply 2
run build --dir heavy --ply 3 --shards 8
run build --dir crowded --ply 4
run build --dir crowded --ply 5 --shards 16 --keep last

run build --dir wide --fen "$kings" --ply 28 --keep last

printf '%s\n' "fen,weight" "$ending,3" "$kings,5" "$morphy,7" >roots.csv
run build --dir roots --roots roots.csv --ply 2

echo "$morphy bm #2;" >problems.epd
run solve --dir problems --epd problems.epd

printf '%s\n\n' "1.d4 Nf6 2.c4 e6 1-0" "1.c4 Nf6 2.d4 g6 1/2-1/2" >games.pgn
run book build games.pgn --out book.txt
run book build games.pgn --out book.bin

cat >engine.sh <<'ENGINE'
while read -r line; do case $line in
  uci) echo uciok ;;
  isready) echo readyok ;;
  go*) echo "info depth 9 score cp 20 nodes 100 pv a2a3" && echo "bestmove a2a3" ;;
esac; done
ENGINE
run book audit --book book.txt --engine "sh engine.sh" --depth 9 --dir audited

find . -name lock -delete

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
run cluster unit --phase partition "${count[@]}"
run cluster unit --phase count --task 0/2 "${count[@]}"

# The other ways in which a ply is cut: against a lone king, and with large blocks in stripes.
run build --dir heavy --fen "4k3/8/8/8/8/8/8/RNBQKBNR w KQ -" --ply 2
run build --dir heavy --ply 3 --shards 8
run build --dir crowded --ply 4
run build --dir crowded --ply 5 --shards 16 --keep last

run build --dir wide --fen "$kings" --ply 28 --keep last

printf '%s\n' "fen,weight" "$ending,3" "$kings,5" "$morphy,7" >roots.csv
run build --dir roots --roots roots.csv --ply 2

echo "$morphy bm #2;" >problems.epd
run solve --dir problems problems.epd

printf '%s\n\n' "1.d4 Nf6 2.c4 e6 1-0" "1.c4 Nf6 2.d4 g6 1/2-1/2" >games.pgn
run book build games.pgn --out book.txt
run book build games.pgn --out book.bin

cat >engine.sh <<'ENGINE'
while read -r line; do case $line in
  uci) echo uciok ;;
  isready) echo readyok ;;
  position*) position=$line ;;
  go*)
    move=$(printf '%s\ngo perft 1\n' "$position" | "$UNIQPOS" uci | sed -n '1s/:.*//p')
    echo "info depth 9 score cp 20 nodes 100 pv $move" && echo "bestmove $move" ;;
esac; done
ENGINE
UNIQPOS=$program run book audit --book book.txt --engine "sh engine.sh" --depth 9 --dir audited

# Plies without weights: finished, and stopped halfway.
run build --dir no-weights --ply 4 --no-weights
build=(--at 4 build --ply 4 --shards 3 --no-weights)
unit stopped-no-weights prepare 0/1 "${build[@]}"
unit stopped-no-weights partition 0/1 "${build[@]}"
unit stopped-no-weights deduplicate 0/3 "${build[@]}"

# A ply whose parent is only counted, stopped after each of its phases.
build=(--at 5 build --ply 5 --shards 3 --count-only --skip-parent)
unit stopped-two-plies prepare 0/1 "${build[@]}"
unit stopped-two-plies partition 0/1 "${build[@]}"
cp -r stopped-two-plies half-counted-two-plies
unit half-counted-two-plies expand 0/1 "${build[@]}"
unit half-counted-two-plies deduplicate 0/3 "${build[@]}"

# Some shards of an unfinished ply, and a finished ply that is not stored.
run build --dir some-shards --fen "$ending" --ply 4 --shards 3 --count-only --only-shards 1
run build --dir counted --ply 4 --count-only

# A count with working plies, and one by first move. Only a kill stops the second, as no cluster runs it.
count=(perft --from-ply 1 --depth 7)
unit stopped-working prepare 0/1 "${count[@]}"
unit stopped-working partition 0/1 "${count[@]}"
unit stopped-working count 0/2 "${count[@]}"
kill_at() {
  "$program" "${@:2}" --quiet --threads 1 --mem 32M >/dev/null &
  until compgen -G "$1" >/dev/null; do kill -CONT $! && sleep 0.001 && kill -STOP $!; done
  kill -KILL $!
  wait $! || true
}
kill_at "stopped-divide/perft-*/unit-*" perft --dir stopped-divide --fen "$kings" --from-ply 1 --depth 12 --divide
kill_at "stopped-recheck/scan-*/unit-*" perft --dir stopped-recheck --from-ply 4 --depth 3 --recheck 1

run overnight --dir night --ply 2 --depth 2
rm night/overnight.log
run export --dir start --ply 2 --out export.bin
run export --dir start --ply 2 --out export.parquet

find . -name lock -delete

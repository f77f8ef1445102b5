#!/usr/bin/env bash
# Writes data/suite.epd and data/suite-chess960.epd, the suite that is built into the program.
set -euo pipefail
uniqpos=${UNIQPOS:-uniqpos}
data=$(dirname "$0")/../data
store=$(mktemp -d)
trap 'rm -rf "$store"' EXIT

"$uniqpos" build --roots "$data/suite-roots.epd" --ply 4 --dir "$store" --quiet >/dev/null
"$uniqpos" suite --generate 300 --ply 4 --max-depth 3 --dir "$store" --out "$data/suite.epd" --force

# Gives each FEN of a file its counts.
with_counts() {
  grep -v '^#' "$1" | while read -r fen; do
    printf '%s' "$fen"
    for depth in 1 2 3; do
      count=$("$uniqpos" perft --depth "$depth" --fen "$fen" --dir "$store/none" --quiet)
      printf ' ;D%s %s' "$depth" "${count##* }"
    done
    echo
  done
}
with_counts "$data/suite-edges.epd" >>"$data/suite.epd"
with_counts "$data/suite-chess960-roots.epd" >"$data/suite-chess960.epd"

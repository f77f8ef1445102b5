#!/usr/bin/env bash
# Writes data/suite.epd, the suite that is built into the program.
set -euo pipefail
uniqpos=${UNIQPOS:-uniqpos}
data=$(dirname "$0")/../data
store=$(mktemp -d)
trap 'rm -rf "$store"' EXIT

"$uniqpos" build --roots "$data/suite-roots.epd" --ply 4 --dir "$store" --quiet >/dev/null
"$uniqpos" suite --generate 300 --ply 4 --max-depth 3 --dir "$store" --out "$data/suite.epd"

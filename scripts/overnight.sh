#!/usr/bin/env bash
# `uniqpos overnight`, with the store, the ply and the depth as arguments, and JSON as the output.
#
#   nohup scripts/overnight.sh DIR PLY DEPTH [--mem 512M ...] &
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 DIR PLY DEPTH [uniqpos options]" >&2; exit 2; }
exec "${UNIQPOS:-uniqpos}" overnight --dir="$1" --ply="$2" --depth="$3" --recheck="${RECHECK:-0.2%}" --json "${@:4}"

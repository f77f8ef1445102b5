#!/usr/bin/env bash
# Compares our certificates with those of certificate.py, byte for byte. PYTHON must have python-chess.
set -euo pipefail
uniqpos=${UNIQPOS:-uniqpos}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
while read -r ply fen; do
  "${PYTHON:-python3}" "$(dirname "$0")/certificate.py" "$ply" "$fen" >"$work/python.json"
  "$uniqpos" build --ply "$ply" --fen "$fen" --count-only --certificate "$work/ours.json" \
    --dir "$(mktemp -d -p "$work")" --quiet >/dev/null
  cmp "$work/python.json" "$work/ours.json"
  echo "ply $ply of $fen: the same file"
done <<ROOTS
4 rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -
2 r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -
4 8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -
3 n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - -
3 rr2k2r/1pp2pp1/8/P2PP2P/p2pp2p/8/1PP2PP1/RR2K2R w HBhb -
ROOTS

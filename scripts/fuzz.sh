#!/usr/bin/env bash
# Coverage-guided fuzzing of one reader. Needs `cargo install cargo-fuzz`.
# Usage: scripts/fuzz.sh fen|manifest|shard|pgn|book|lines|popeye [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."
export READER=${1:?name a reader}
corpus=target/fuzz/corpus/$READER
mkdir -p "$corpus"
cp -u tests/fuzz/manifest.toml target/fuzz/Cargo.toml

case $READER in
fen) cut -sf2 data/roots.tsv | sort -u | sed 's/$/ e4 O-O; bm #3;/' | split -l1 - "$corpus/seed-" ;;
manifest) find tests/fixtures -name '*.json' | while read -r file; do
  printf %s "$(sed 's/.*"body"://; s/}$//' "$file")" >"$corpus/seed-${file//\//-}"
done ;;
shard)
  # Each format with one opponent, one mover and one record: two bare kings.
  printf '\0\1\1\1\5\1\0\1\20\20\6\1\0\1\20\20\1\1\0\1\1' >"$corpus/seed-1"
  printf '\31\1\1\1\5\1\0\1\20\20\5\1\0\1\20\20\2\0\1\1\0\2\1\0\1\1\0' >"$corpus/seed-2"
  printf '\32\1\1\1\5\1\0\1\20\20\5\1\0\1\20\20\2\0\1\1\0\2\0\0\10\1\0\0\0\0\0\0\0\1\1' >"$corpus/seed-3"
  ;;
lines) cp tests/inputs/*.epd "$corpus" ;;
popeye) cp tests/inputs/*.inp "$corpus" ;;
pgn) printf '[Event "a \\"b\\""]\n[FEN "4k3/P7/8/8/8/8/8/4K2R w K -"]\n[Result "1-0"]\n\n1. O-O {c} (1. a8=Q+) Kd7 2.a8Q!? ; d\n1-0\n%%e\n1.e4 1/2-1/2' >"$corpus/seed" ;;
book) printf '# uniqpos book, version 1, max-ply 2\nfen,white,black,draws\n4k3/8/8/8/8/8/8/4K3 w - - 0 1,1,"2,000",3\n4k3/8/8/8/8/8/8/4K3 b - - 1 2 3\n' >"$corpus/seed" ;;
esac

cargo fuzz run --fuzz-dir target/fuzz --sanitizer none --codegen-units 16 readers "$corpus" -- \
  -max_total_time="${2:-600}" -max_len=2048 -timeout=20 -print_final_stats=1

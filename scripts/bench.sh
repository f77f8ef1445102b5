#!/usr/bin/env bash
# Runs uniqpos beside release 3 and its peers, and prints ratios; `--help` lists the parts and options.
# It builds release 3 from git and lperft from crates.io, unless they are in $PEERS/bin already.
# Stockfish and polyglot come from the system's packages.
set -euo pipefail
release_3=748df119f736d05ee4c7e383c6b209c5af92a03c
root=$(cd "$(dirname "$0")/.." && pwd)
peers=${PEERS:-$root/target/peers}
cargo build --quiet --release --manifest-path "$root/Cargo.toml" --bins --examples
if [ ! -x "$peers/bin/uniqpos-3" ]; then
  mkdir -p "$peers/bin" "$peers/release-3"
  git -C "$root" archive "$release_3" | tar -xC "$peers/release-3"
  cargo build --quiet --locked --release --manifest-path "$peers/release-3/Cargo.toml" \
    --target-dir "$peers/release-3/target"
  cp "$peers/release-3/target/release/uniqpos" "$peers/bin/uniqpos-3"
fi
[ -x "$peers/bin/lperft" ] ||
  RUSTFLAGS="-C target-cpu=native" cargo install --quiet lperft --features bmi2 --root "$peers"
built=${CARGO_TARGET_DIR:-$root/target}/release
PATH=$built:$built/examples:$peers/bin:$PATH:/usr/games exec python3 "$root/scripts/bench.py" "$@"

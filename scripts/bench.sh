#!/usr/bin/env bash
# Runs uniqpos beside release 1 and its peers, and prints ratios; `--help` lists the parts and options.
# It builds release 1 from git and lperft from crates.io, unless they are in $PEERS/bin already.
# Stockfish and polyglot come from the system's packages.
set -euo pipefail
release_1=9666e650f650eb25148fe07cd00fc6df2e5b2ea0
root=$(cd "$(dirname "$0")/.." && pwd)
peers=${PEERS:-$root/target/peers}
cargo build --quiet --release --manifest-path "$root/Cargo.toml" --bins --examples
if [ ! -x "$peers/bin/uniqpos-1" ]; then
  mkdir -p "$peers/bin" "$peers/release-1"
  git -C "$root" archive "$release_1" | tar -xC "$peers/release-1"
  cargo build --quiet --locked --release --manifest-path "$peers/release-1/Cargo.toml" \
    --target-dir "$peers/release-1/target"
  cp "$peers/release-1/target/release/uniqpos" "$peers/bin/uniqpos-1"
fi
[ -x "$peers/bin/lperft" ] ||
  RUSTFLAGS="-C target-cpu=native" cargo install --quiet lperft --features bmi2 --root "$peers"
built=${CARGO_TARGET_DIR:-$root/target}/release
PATH=$built:$built/examples:$peers/bin:$PATH:/usr/games exec python3 "$root/scripts/bench.py" "$@"

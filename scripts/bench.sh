#!/usr/bin/env bash
# Runs uniqpos beside release 2 and its peers, and prints ratios; `--help` lists the parts and options.
# It builds release 2 from git and lperft from crates.io, unless they are in $PEERS/bin already.
# Stockfish and polyglot come from the system's packages.
set -euo pipefail
release_2=f4e9d722e8dbbd9dc8c9a008c26bb655cb9cf1e3
root=$(cd "$(dirname "$0")/.." && pwd)
peers=${PEERS:-$root/target/peers}
cargo build --quiet --release --manifest-path "$root/Cargo.toml" --bins --examples
if [ ! -x "$peers/bin/uniqpos-2" ]; then
  mkdir -p "$peers/bin" "$peers/release-2"
  git -C "$root" archive "$release_2" | tar -xC "$peers/release-2"
  cargo build --quiet --locked --release --manifest-path "$peers/release-2/Cargo.toml" \
    --target-dir "$peers/release-2/target"
  cp "$peers/release-2/target/release/uniqpos" "$peers/bin/uniqpos-2"
fi
[ -x "$peers/bin/lperft" ] ||
  RUSTFLAGS="-C target-cpu=native" cargo install --quiet lperft --features bmi2 --root "$peers"
built=${CARGO_TARGET_DIR:-$root/target}/release
PATH=$built:$built/examples:$peers/bin:$PATH:/usr/games exec python3 "$root/scripts/bench.py" "$@"

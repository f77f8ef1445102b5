#!/usr/bin/env bash
# Fails unless the memory that the budget allows for the program's image follows its size.
# Usage: scripts/check-size.sh [PROGRAM]. By default it builds the release binary.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
budget=crates/base/src/runtime/budget.rs
program=${1:-${CARGO_TARGET_DIR:-$root/target}/release/uniqpos}
[ $# -gt 0 ] || cargo build --quiet --locked --release --manifest-path "$root/Cargo.toml" --bin uniqpos

allowed=$(($(sed -n 's/^const IMAGE: u64 = \([0-9]*\) \* MIB;$/\1/p' "$root/$budget") * 1024))
image=$(($(size "$program" | awk 'NR == 2 { print $4 }') / 1024))
echo "The image takes $image KiB, and the budget allows $allowed KiB."
if [ "$image" -gt "$allowed" ]; then
  echo "Shrink the program, or raise IMAGE in $budget." >&2
  exit 1
elif [ "$image" -lt $((allowed - 2048)) ]; then
  echo "Lower IMAGE in $budget, so that users get that memory." >&2
  exit 1
fi

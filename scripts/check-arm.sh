#!/usr/bin/env bash
# Builds for aarch64 Linux, and under qemu runs the tests of the vector paths, and checks ply 5 with
# weights and without, perft counts and a store made on this machine.
# Needs Rust's standard library for aarch64-unknown-linux-gnu, and Debian's gcc-aarch64-linux-gnu,
# libc6-dev-arm64-cross and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."
native=${UNIQPOS:-uniqpos}
target=aarch64-unknown-linux-gnu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

export CC_aarch64_unknown_linux_gnu=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
options=(--locked --no-default-features --features cli --target "$target")
cargo test "${options[@]}" --lib -- simd:: kernel:: lanes:: records:: weight:: verify::digest many_shard
cargo build "${options[@]}"
arm() {
  UNIQPOS_CPU=neon qemu-aarch64 -L /usr/aarch64-linux-gnu \
    "${CARGO_TARGET_DIR:-target}/$target/debug/uniqpos" "$@" --quiet
}

# Takes a folder, and further flags of the build.
expect_same_digests() {
  local folder=$1 expected store
  shift
  "$native" build --ply 5 "$@" --dir "$folder/native" --quiet >/dev/null
  arm build --ply 5 "$@" --dir "$folder/arm"
  expected=$("$native" verify --json --dir "$folder/native")
  for store in native arm; do
    [ "$(arm verify --json --dir "$folder/$store")" = "$expected" ]
  done
}

expect_same_digests "$work/exact"
expect_same_digests "$work/no-weights" --no-weights
[ "$(arm perft --from-ply 5 --depth 2 --dir "$work/exact/native")" = "perft(7) = 3195901860" ]

# The paths of each row of the table are a perft count.
awk -F'\t' '!/^#/ && $1 != "name" { print $2 " ;D" $3 " " $5 }' data/roots.tsv >"$work/suite.epd"
arm suite "$work/suite.epd" --max-depth 6 --tmp "$work"
echo "aarch64 agrees"

#!/usr/bin/env bash
# Plants three faults in a copy of the enumerator, and shows that `check` says no to each.
# The copy makes the fault that FAULT names. Its root has no published count to give it away.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
copy=${COPY:-$root/target/planted}
mkdir -p "$copy"
git -C "$root" ls-files -z | tar -C "$root" --null -cT - | tar -xC "$copy"
cd "$copy/crates/plies/src/enumerate"

plant() {
  grep -qF "$2" "$1" || { echo "$1 has changed: plant this fault anew" >&2; exit 2; }
  text=$(<"$1")
  printf '%s\n' "${text/"$2"/"$3"}" >"$1"
}
cat >>mod.rs <<'RUST'
fn planted(name: &str) -> bool {
    static FAULT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("FAULT").unwrap_or_default());
    *FAULT == name
}
/// It holds just once, and only when the last ply is being counted.
fn planted_once(name: &str, totals: &tiles::Totals) -> bool {
    static DONE: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    totals.unique > 0 && planted(name) && !DONE.swap(true, std::sync::atomic::Ordering::Relaxed)
}
RUST
plant merge/sum.rs 'shared.dictionary_id, |rows| {' 'shared.dictionary_id, |mut rows| {
    let is_single = rows.lanes.first().is_some_and(|lanes| lanes.count() == 1);
    if is_single && crate::enumerate::planted_once("lost", &self.totals) {
        rows = tiles::Rows { ranks: &rows.ranks[1..], lanes: &rows.lanes[1..], weights: &rows.weights[1..], ..rows };
    }
    if is_single && crate::enumerate::planted_once("twice", &self.totals) {
        let again = tiles::Rows { ranks: &rows.ranks[..1], lanes: &rows.lanes[..1], weights: &rows.weights[..1], ..rows };
        self.totals.absorb(&again.totals(self.cpu)?)?;
        self.visitor.rows(again)?;
    }'
plant partition/one_row.rs 'takeable |= !exposed;' \
  'takeable |= if crate::enumerate::planted("passant") { LaneSet::ALL } else { !exposed };'

cd "$copy"
cargo build --quiet --locked --bin uniqpos
uniqpos=${CARGO_TARGET_DIR:-$copy/target}/debug/uniqpos
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for fault in none lost twice passant; do
  flags=(--dir "$fault" --quiet --fen "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -")
  "$uniqpos" build --ply 6 "${flags[@]}" >/dev/null
  FAULT=$fault "$uniqpos" build --ply 7 --count-only --certificate "$fault.json" "${flags[@]}" >/dev/null
  echo "With the fault \"$fault\":"
  code=0
  FAULT=$fault "$uniqpos" check "$fault.json" --share 100% --dir "$fault" --quiet >out || code=$?
  tail -n 3 out
  [ "$code" = "$([ "$fault" = none ] && echo 0 || echo 1)" ] || { echo "FAILED: exit $code" >&2; exit 1; }
done

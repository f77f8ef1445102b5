#!/usr/bin/env bash
# Builds, verifies, counts and rechecks, for cron or nohup. Run it again after any crash or stop:
# it goes on where it was. It leaves result-PLY+DEPTH.json and a log in the store's folder.
#
#   nohup scripts/overnight.sh DIR PLY DEPTH [--mem 512M ...] &
#   @reboot /path/to/overnight.sh /data/perft 8 3 --mem 512M
set -euo pipefail
[ $# -ge 3 ] || { echo "usage: $0 DIR PLY DEPTH [uniqpos options]" >&2; exit 2; }
dir=$1 ply=$2 depth=$3
shift 3
# These options are for the build alone.
for_build=()
options=(--dir "$dir" --json)
while [ $# -gt 0 ]; do
  case $1 in
  --keep | --shards | --roots) for_build+=("$1" "${2:?needs a value}"); shift ;;
  --keep=* | --shards=* | --roots=*) for_build+=("$1") ;;
  *) options+=("$1") ;;
  esac
  shift
done
for_build+=(--ply "$ply")
result=$dir/result-$ply+$depth.json
log=$dir/overnight.log
mkdir -p "$dir"
exec 3>&2 2>>"$log"

step() {
  echo "$(date -u +%FT%TZ) uniqpos $*" >&2
  "${UNIQPOS:-uniqpos}" "$@" "${options[@]}"
}
finish() {
  local code=$?
  echo "$(date -u +%FT%TZ) ended with exit $code" >&2
  [ "$code" = 0 ] || echo "$0: ended with exit $code; see $log" >&3
}
trap finish EXIT

# Exit 4 is damage, which one repair may cure.
build=$(step build "${for_build[@]}") || {
  code=$?
  [ "$code" = 4 ] || exit "$code"
  step verify --repair >&2
  build=$(step build "${for_build[@]}")
}
# The build has refused any other root, so an earlier result is this one.
[ ! -s "$result" ] || { cat "$result"; exit 0; }
verify=$(step verify --deep --repair)
perft=$(step perft --from-ply "$ply" --depth "$depth" --recheck "${RECHECK:-0.2%}")

printf '{"build":%s,"verify":%s,"perft":%s}\n' "$build" "$verify" "$perft" >"$result.part"
sync "$result.part"
mv "$result.part" "$result"
cat "$result"

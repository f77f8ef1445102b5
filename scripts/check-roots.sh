#!/usr/bin/env bash
# Builds every row of data/roots.tsv at 32M, 37M and 1G, on 1 and 2 threads and on both CPU paths,
# and checks the counts, the digests and the peak memory. 37M is the least that feeds two threads.
# Needs GNU time.
set -euo pipefail
uniqpos=${UNIQPOS:-uniqpos}
table=$(dirname "$0")/../data/roots.tsv
work=$(mktemp -d "$PWD/uniqpos-roots-XXXXXX")
trap 'rm -rf "$work"' EXIT

for mem in 32 37 1024; do for threads in 1 2; do for cpu in auto portable; do
  rm -rf "${work:?}"/*
  peak=0
  while IFS=$'\t' read -r name fen ply unique paths once max_weight _ digest; do
    flags=(--ply "$ply" --fen "$fen" --dir "$work/$name" --mem "${mem}M" --threads "$threads" --json --quiet)
    built=$(UNIQPOS_CPU=$cpu /usr/bin/time -f %M -o "$work/kb" "$uniqpos" build "${flags[@]}")
    expected="\"ply\":$ply,\"unique\":$unique,\"paths\":\"$paths\",\"once\":$once,\"max_weight\":\"$max_weight\""
    if [[ $built != *"$expected"* || $("$uniqpos" verify "${flags[@]}") != *"$digest"* ]]; then
      echo "wrong: $name, ply $ply, ${mem}M, $threads threads, $cpu" >&2
      exit 1
    fi
    peak=$(($(<"$work/kb") > peak ? $(<"$work/kb") : peak))
  done < <(grep -v -e '^#' -e '^name' "$table")
  echo "${mem}M, $threads threads, $cpu: every row is right; peak $((peak / 1024)) MiB"
  [ "$peak" -le $((mem * 1024)) ]
done; done; done

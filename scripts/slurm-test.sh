#!/usr/bin/env bash
# Starts a private one-node Slurm on 127.0.0.1, runs a build and a count on it with one task
# cancelled, compares them with a local run, runs a job too long to queue at once, and stops what it
# started. Run it as root.
# Needs Debian's slurmctld, slurmd, slurm-client and munge. Usage: scripts/slurm-test.sh [PLY]
set -euo pipefail
uniqpos=${UNIQPOS:-uniqpos}
ply=${1:-7}
work=$(mktemp -d)
chmod 755 "$work"
daemons=()
finish() {
  local code=$?
  [ "$code" = 0 ] || tail -n 15 "$work"/*.log "$store"/slurm-logs/* >&2 || true
  timeout 10 scancel --me 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$work"
}
store="$work/it's a \"store\""
trap finish EXIT

port=$((20000 + $$ % 5000 * 2))
export SLURM_CONF=$work/slurm.conf
mkdir "$work/state" "$work/spool"
cat >"$SLURM_CONF" <<CONF
ClusterName=uniqpos
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=4
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=2048
PartitionName=main Nodes=node Default=YES State=UP
CONF

# Waits up to five minutes for a command to succeed.
await() {
  for _ in $(seq 3000); do
    "$@" && return
    sleep 0.1
  done
  echo "gave up waiting for: $*" >&2
  return 1
}
is_idle() { [ "$(sinfo -h -o %T 2>/dev/null)" = idle ]; }
is_empty() { [ -z "$(squeue -h)" ]; }

(umask 077 && head -c 128 /dev/urandom >"$work/munge.key")
munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
  --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" >"$work/munged.log" 2>&1 &
daemons+=($!)
await test -S "$work/munge.socket"
slurmctld -D >"$work/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N node >"$work/slurmd.log" 2>&1 &
daemons+=($!)
await is_idle

submit() { "$uniqpos" cluster submit --tasks 16 --sbatch=--time=10 perft --from-ply "$ply" --depth 2 --mem 128M --dir "$store"; }
facts() {
  "$uniqpos" verify --ply "$ply" --json --quiet --dir "$1" | grep -o '"digest":"[0-9a-f]*"'
  "$uniqpos" status --json --dir "$1" | grep -o '"nodes":"[0-9]*"'
}

victim=$(submit | awk -v name="uniqpos-deduplicate-ply$ply" '$2 == name {print $1}')
has_begun() { [ -n "$(squeue -h -j "${victim}_3" -t RUNNING 2>/dev/null)" ]; }
await has_begun
scancel "${victim}_3"
await is_empty
"$uniqpos" status --dir "$store"
if "$uniqpos" status --json --dir "$store" | grep -q '"nodes"'; then
  echo "the task ended before it could be cancelled, so resubmitting is not tested" >&2
else
  again=$(submit)
  echo "$again"
  # Only the cancelled task runs again, unless it had just finished its shards.
  if grep -E "partition|deduplicate.* x[2-9]" <<<"$again"; then exit 1; fi
  await is_empty
fi

"$uniqpos" perft --from-ply "$ply" --depth 2 --dir "$work/local" --quiet
expected=$(facts "$work/local")
[ "$(facts "$store")" = "$expected" ]
echo "Slurm and the local run agree: $(tr '\n' ' ' <<<"$expected")"

# Two kings to ply 25 make 199 tasks, which must not all be queued at once.
kings=(build --ply 25 --fen "4k3/8/8/8/8/8/8/4K3 w - -" --mem 64M --dir "$work/kings")
"$uniqpos" cluster submit --sbatch="--quiet --mem-per-cpu=64M --array=%4" "${kings[@]}" >"$work/queued"
grep -q uniqpos-submit "$work/queued"
[ "$(squeue -h -r | wc -l)" -le 191 ]
await is_empty
[ -z "$("$uniqpos" cluster plan "${kings[@]}")" ]
echo "A long job is queued a part at a time."

#!/usr/bin/env bash
# Start a one-node Slurm on loopback, run `authorlab run -m ARGUMENTS...` through it, and stop it again.
# Needs root and Debian's slurm-wlm. It reads and writes no system-wide Slurm or MUNGE state.
set -euo pipefail
state=$(mktemp -d)
chmod 755 "$state"
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$state"' EXIT

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=main Nodes=node Default=YES
CONF

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" >"$state/munge.log" 2>&1 &
sleep 1
slurmctld -D >"$state/controller.log" 2>&1 &
slurmd -D -N node >"$state/node.log" 2>&1 &
for _ in $(seq 30); do
  [ "$(sinfo --noheader --format %T 2>/dev/null)" = idle ] && ready=yes && break
  sleep 1
done
[ -n "${ready:-}" ] || { tail "$state"/*.log >&2; exit 1; }

authorlab run -m hydra/launcher=submitit_slurm hydra.launcher.cpus_per_task=1 "$@"
# A job's results arrive before it ends, and one that outlives the daemons would hang.
for _ in $(seq 30); do
  [ -z "$(squeue --noheader)" ] && break
  sleep 1
done
scontrol --oneliner show jobs | grep -oE '^JobId=[0-9]+|JobState=[A-Z]+' | paste - -

#!/bin/sh
# Usage: with_slurm.sh COMMAND...
# Runs COMMAND with a one-node Slurm of its own. Exits with 77 if Slurm cannot start here.
#
# Everything runs in new namespaces. The only network there is loopback, which makes it safe to do
# without authentication, and the daemons end with the command, however that ends.
set -eu
PATH=$PATH:/usr/sbin:/sbin

skip() {
  echo "$1" >&2
  exit 77
}

isolated() {
  unshare --net --uts --pid --mount-proc --kill-child "$@"
}

if [ $$ != 1 ]; then
  for program in slurmctld slurmd sinfo srun unshare ip; do
    command -v $program >/dev/null || skip "$program is not installed"
  done
  isolated true || skip "cannot make namespaces, which takes root"
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  SLURM_CONF=$folder/slurm.conf
  export SLURM_CONF
  isolated "$0" "$@"
  exit
fi

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo takes a host with only 127.0.0.1 to lack IPv4

folder=$(dirname "$SLURM_CONF")
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
MailProg=/bin/true
SlurmdParameters=config_overrides
StateSaveLocation=$folder
SlurmdSpoolDir=$folder
TmpFS=$folder
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=test Nodes=ALL Default=YES
END
slurmctld -D >"$folder/log" 2>&1 &
slurmd -D >>"$folder/log" 2>&1 &

tries=0
until [ "$(timeout 1 sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do
  tries=$((tries + 1))
  [ $tries -lt 40 ] || skip "Slurm did not start: $(cat "$folder/log")"
  sleep 0.2
done
"$@"

#!/usr/bin/env bash
# Runs studies locally and on a real one-node SLURM, and fails unless the tables are byte-identical.
# Usage, as root: tests/system/slurm.sh [CONFIG ...]    (by default a user's own module, and the quick study)
# The cluster lives in namespaces of its own: it has loopback only, leaves the machine's SLURM and munge
# settings alone, and ends with this script.
set -Eeuo pipefail
cd "$(dirname "$0")/../.."
[ $# -gt 0 ] || set -- tests/study/tiny/study.yaml config/quick.yaml

if [ $$ -ne 1 ]; then
    if ! type -P slurmctld slurmd sbatch munged ip >/dev/null || [ "$(id -u)" -ne 0 ]; then
        echo "Run this as root, after: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
        exit 1
    fi
    exec unshare --net --mount --pid --fork --kill-child --mount-proc bash tests/system/slurm.sh "$@"
fi

scratch=$(mktemp -d)
trap 'echo "Failed. Logs and outputs are in $scratch" >&2' ERR
mkdir "$scratch"/{etc,state,spool}
# The executor plugin drops SLURM_CONF, so the settings must be at their default place.
mount --bind "$scratch/etc" /etc/slurm
ip link set lo up
# Name look-ups fail on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

host=$(hostname -s)
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=loopback
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$scratch/finished-jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MinJobAge=3600
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF

mungekey --create --keyfile "$scratch/munge.key"
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
    --pid-file "$scratch/munge.pid" --log-file "$scratch/munge.log" --seed-file "$scratch/munge.seed"
slurmctld
slurmd
timeout 60 srun --mem 10 true

study() {
    "${BIN:-.venv/bin}/buffetlab" verify --config "$config" --out "$scratch/$1" "${@:2}" --quiet rules
}
for config; do
    study local
    # With no accounting database the plugin must ask squeue, or it never learns that a job failed.
    before=$(grep -c JobState=COMPLETED "$scratch/finished-jobs.txt" || true)
    study cluster --profile "$PWD/profiles/slurm" --slurm-no-account --slurm-status-command squeue \
        --slurm-init-seconds-before-status-checks 5 --seconds-between-status-checks 5

    shards=$(find "$scratch/cluster/work/shards" -name '*.npz' | wc -l)
    jobs=$(($(grep -c JobState=COMPLETED "$scratch/finished-jobs.txt") - before))
    test "$jobs" -gt "$shards"
    diff --recursive "$scratch/local/results" "$scratch/cluster/results"
    diff --recursive "$scratch/local/figures" "$scratch/cluster/figures"
    echo "$config: SLURM ran $jobs jobs, $shards of them shards; results and figures are byte-identical."
    rm -r "$scratch/local" "$scratch/cluster"
done
rm -r "$scratch"

# A private Slurm, for the cluster and for the lab.

# write_slurm_files FOLDER DIRECTORY CONTROLLER NODES: puts in FOLDER what is to be in DIRECTORY.
write_slurm_files() {
    mkdir -p "$1"
    mungekey --create --keyfile="$1/munge.key"
    # No cgroup is used, but slurmd would not start without knowing which kind.
    echo CgroupPlugin=cgroup/v1 >"$1/cgroup.conf"
    slurm_conf "${@:2}" >"$1/slurm.conf"
}

slurm_conf() {
    cat <<END
ClusterName=test
SlurmctldHost=$2
SlurmUser=root
AuthInfo=socket=$1/munge.sock
StateSaveLocation=$1/state
SlurmctldPidFile=$1/slurmctld.pid
SlurmctldLogFile=$1/slurmctld.log
SlurmdSpoolDir=$1/%n
SlurmdPidFile=$1/%n.pid
SlurmdLogFile=$1/%n.log
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
NodeName=$3 CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
}

# munged_command DIRECTORY: its key is DIRECTORY/munge.key.
munged_command() {
    echo "munged --force --socket=$1/munge.sock --key-file=$1/munge.key --pid-file=$1/munged.pid" \
        "--log-file=$1/munged.log --seed-file=$1/munged.seed"
}

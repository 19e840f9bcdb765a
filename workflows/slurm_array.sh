#!/bin/bash
# `adwf BIDS OUT all --slurm TASKS` as a script to adapt, for when adwf runs in a container and cannot call sbatch.
#
#   ADWF="apptainer run adwf.sif" ./slurm_array.sh TASKS BIDS_DIR OUT_DIR [adwf options]
set -euo pipefail

tasks=$1 bids=$2 out=$3
shift 3
read -ra adwf <<< "${ADWF:-adwf}"
resources=(--cpus-per-task=2 --time=12:00:00) # add your partition, account and memory

# submit NAME SHARE_FLAG LEVEL [sbatch options]: prints the job's number. An empty flag means no array.
submit() {
    local name=$1 flag=$2 level=$3
    shift 3
    sbatch --parsable --job-name="adwf-$name" --output="${out//%/%%}/logs/slurm-$name-%j.txt" \
        "${resources[@]}" "$@" << JOB | cut -d ';' -f 1
#!/bin/bash
exec $(printf '%q ' "${adwf[@]}" "$bids" "$out" "$level" "${options[@]}") ${flag:+$flag \$SLURM_ARRAY_TASK_ID/$tasks}
JOB
}

options=("$@")
mkdir -p "$out/logs"
# afterany, so that a refused scan does not hold back the group.
scans=$(submit participant --participant-task participant --array="1-$tasks")
permutations=$(submit permutation --permutation-task group --array="1-$tasks" --dependency="afterany:$scans")
group=$(submit group "" group --dependency="afterany:$permutations")
echo "Submitted jobs $scans, $permutations and $group."

#!/bin/bash
# The image stages as a job array, with no driver: each task does one share of the fields.
# One more job does the rest, and whatever a failed share left:
#
#   array=$(sbatch --parsable deploy/slurm/job-array.sbatch INPUT -o OUT --plate-map map.csv)
#   sbatch --dependency="afterany:${array%%;*}" --cpus-per-task=16 --mem-per-cpu=3G \
#       --time=12:00:00 --wrap 'morphoscale resume OUT --workers 16'
#
# Before the script's name, --array=1-N sets the number of shares, and --gres=gpu:1 adds a GPU.
# To repeat some shares only, say how many there were: SHARES=16 sbatch --array=3,7 ...
#SBATCH --job-name=morphoscale-share
#SBATCH --array=1-16
#SBATCH --nodes=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=3G
#SBATCH --time=04:00:00

if [ "$SLURM_ARRAY_TASK_MIN" -eq 0 ]; then
    echo "Shares are counted from 1: use --array=1-N." >&2
    exit 2
fi
export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/numba-$USER"
exec morphoscale run --workers "$SLURM_CPUS_PER_TASK" "$@" \
    --share "$SLURM_ARRAY_TASK_ID/${SHARES:-$SLURM_ARRAY_TASK_MAX}"

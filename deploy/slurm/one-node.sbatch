#!/bin/bash
# The whole run inside one allocation, with nothing listening beyond the node itself:
#
#   sbatch deploy/slurm/one-node.sbatch INPUT -o OUT --plate-map map.csv
#
# Add --gres=gpu:N before the script's name for GPUs. If time runs out, submit it again.
#SBATCH --job-name=morphoscale
#SBATCH --nodes=1
#SBATCH --cpus-per-task=32
#SBATCH --mem-per-cpu=3G
#SBATCH --time=12:00:00

export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/numba-$USER"
exec morphoscale run --workers "$SLURM_CPUS_PER_TASK" "$@"

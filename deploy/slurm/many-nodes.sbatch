#!/bin/bash
# A small job for the driver and the scheduler, which submits the workers' jobs itself:
#
#   sbatch deploy/slurm/many-nodes.sbatch INPUT -o OUT --config deploy/slurm/cluster.toml
#
#SBATCH --job-name=morphoscale-driver
#SBATCH --cpus-per-task=2
#SBATCH --mem=8G
#SBATCH --time=24:00:00

exec morphoscale run "$@"

#!/bin/sh
# Rebuilds ptx/ from cuda/kernels.cu. It needs no GPU, only nvcc: on PATH, or named by NVCC.
# Use nvcc 12.4, since drivers refuse PTX from a compiler that is newer than they are.
set -eu
cd "$(dirname "$0")"

checksum=$(cksum <cuda/kernels.cu)
scratch=$(mktemp)
trap 'rm -f "$scratch"' EXIT

# Clusters and dependent launch need sm_90; sm_60 serves every older GPU that has a profile.
for target in 60 90; do
    "${NVCC:-nvcc}" --ptx -arch="compute_$target" -o "$scratch" cuda/kernels.cu
    {
        echo "// Built by rebuild.sh from a source with the checksum $checksum"
        grep -v -e 'inline asm$' -e '^$' "$scratch"
    } >"ptx/sm_$target.ptx"
done

#!/bin/sh
# Give the ctgan package an environment of its own, on the same torch as ours.
set -eu
root="$(dirname "$0")/../.."
home="$root/.peers/ctgan"
"${PYTHON:-python3}" -m venv "$home"
"$home/bin/pip" install --quiet "$(grep '^torch==' "$root/constraints.txt")" ctgan==0.12.1 pyarrow
touch "$home/ready"

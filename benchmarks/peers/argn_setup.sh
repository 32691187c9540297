#!/bin/sh
# Give TabularARGN an environment of its own, on the same torch as ours.
set -eu
root="$(dirname "$0")/../.."
home="$root/.peers/argn"
"${PYTHON:-python3}" -m venv "$home"
"$home/bin/pip" install --quiet "$(grep '^torch==' "$root/constraints.txt")" mostlyai-engine==2.7.3
# It needs neither, and they fail to import beside a CPU build of torch.
"$home/bin/pip" uninstall --quiet --yes torchvision torchaudio
touch "$home/ready"

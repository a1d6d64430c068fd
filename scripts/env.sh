#!/usr/bin/env bash
# Installs an outside tool into an environment of its own, .envs/NAME, from scripts/envs/NAME.txt.
# The packages in scripts/envs/NAME.nodeps.txt, if it exists, go in without their dependencies.
set -euo pipefail
cd "$(dirname "$0")/.."
name=$1
folder=.envs/$name
wanted=$(cat scripts/envs/"$name".*txt)
[ "$wanted" = "$(cat "$folder/installed.txt" 2>/dev/null)" ] && exit 0
"${PYTHON:-python3}" -m venv --clear "$folder"
"$folder/bin/pip" install --quiet -r "scripts/envs/$name.txt"
if [ -f "scripts/envs/$name.nodeps.txt" ]; then
  "$folder/bin/pip" install --quiet --no-deps -r "scripts/envs/$name.nodeps.txt"
fi
echo "$wanted" >"$folder/installed.txt"

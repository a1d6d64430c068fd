#!/usr/bin/env bash
# Serves demo/try-PROTOCOL: the protocol's sample, with no simulated judgements.
set -euo pipefail
cd "$(dirname "$0")/.."
protocol=$1 port=$2
folder=demo/try-$protocol
turnmark=(.venv/bin/turnmark -C "$folder")

unset TURNMARK_DATABASE_URL
[ -f "$folder/project.yaml" ] || .venv/bin/turnmark init "$folder" --protocol "$protocol" >/dev/null
"${turnmark[@]}" ingest corpora/"$protocol"/sample/log.* >/dev/null
"${turnmark[@]}" build >/dev/null
echo "Open this link to annotate:"
"${turnmark[@]}" invite you --url "http://127.0.0.1:$port"
"${turnmark[@]}" dashboard
exec "${turnmark[@]}" serve --port "$port"

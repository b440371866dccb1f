#!/bin/sh
# Prints three exact samples of the independent sets of a graph, one on each line.
set -eu

curl --silent --show-error --fail-with-body \
  -H "Authorization: Bearer ${SAMPLERD_KEY:-none}" \
  -F graph=@- --form-string 'job={"model": "hardcore", "fugacity": 1, "samples": 3, "seed": 1}' \
  "${SAMPLERD_URL:-http://localhost:8080}/v1/jobs?stream=ndjson" <"$(dirname "$0")/caffeine.txt"

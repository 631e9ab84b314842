#!/bin/sh
# Measures what `verify_tuning prepare` wrote, in about two minutes on an idle H100.
# Usage: measure.sh SMSCHED FOLDER
set -u
status=0
for part in remedies problems; do
    "$1" measure "$2/$part"/*.toml --record-for 0ms --no-plots --out "$2/$part" > "$2/$part.txt" || status=$?
done
exit "$status"

#!/bin/sh
# Redraws the pictures in this folder, which the manual shows, from the examples and the committed
# recordings. It needs no GPU. Name steps to run only those; PROFILE=dev spares the release build.
# verified.png and sweep.png come from a GPU, by the commands in docs/guide.md.
set -eu
cd "$(dirname "$0")/../.."
gallery=reports/gallery
pair=traces/pytorch/fitting-2
group=traces/pytorch/set-aside
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

cargo_run() {
    cargo run --quiet --profile "${PROFILE:-release}" "$@" >/dev/null
}

# draw FILE PICTURE COMMAND...: keeps FILE of what `smsched COMMAND --out` writes, as PICTURE.
draw() {
    file=$1 picture=$2
    shift 2
    cargo_run -- "$@" --out "$out"
    cp "$out/$file" "$gallery/$picture"
}

examples() {
    draw breakdown-control.png breakdown.png predict --example overrun
    cp "$out/kernels-control.png" "$gallery/kernels.png"
    draw occupancy.png occupancy.png occupancy --device h100-sxm --block 640 --registers 96
    draw timeline.png timeline.png inspect traces/pytorch/resnet18-eager.json.gz
    draw capacity.png capacity.png capacity --example server
}

camera() {
    draw frame-worst.png frame.png inspect traces/captures/camera.json.gz --job frame
    cargo_run -- import --urgent traces/captures/camera.json.gz --job frame --background-job bulk \
        --deadline 1ms -o "$out/camera.toml"
    cargo_run -- tune "$out/camera.toml" --only priority --out "$out"
    draw capture.latency.png fixed.png validate "$out/tuned.toml" traces/captures/camera-fixed.json.gz --job frame
}

tuning() {
    draw remedies.png remedies.png tune --example overrun
    cp "$out/chunks.png" "$gallery"
    draw remedies.png sharing.png tune --example two-processes --only sharing
    draw chunks.png real-chunks.png tune --urgent $pair/vit.json.gz --background $pair/digest.json.gz \
        --ncu $pair/counters.csv.gz --period 3ms --jitter 750us --duration 300ms --deadline 1.1ms \
        --percentile 95 --only chunks --measured $pair/vit-digest.csv
}

recordings() {
    recorded=validation/recordings
    draw h100-remedies.overrun.latency-control.png latency.png validate $recorded/h100-remedies/overrun.toml
    draw h100-mechanisms.urgent-chain.sms.png sms.png validate $recorded/h100-mechanisms/urgent-chain.toml
    draw h100-picture.overrun.sms.png overrun.png validate $recorded/h100-picture
    draw h100-scheduling.png agreement.png validate $recorded/h100-scheduling
}

programs() {
    cargo_run --example programs -- $group --ncu $group/counters-warps.csv.gz \
        --no-ranges --chart "$gallery/programs.png"
}

[ $# -gt 0 ] || set -- examples camera tuning recordings programs
for step in "$@"; do
    "$step"
done

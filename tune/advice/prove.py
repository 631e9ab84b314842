#!/usr/bin/env python3
"""Hold the code that `smsched tune` prints to real programs.

prove.py compile
    Pastes every remedy into program.cu, and compiles it. This needs nvcc, and no GPU.
prove.py run cuda|pytorch DIR
    On a GPU: captures a program, tunes it, pastes each fix, and runs it again. Prints a row for each.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from paste import paste

HERE = Path(__file__).parent
MACROS = ("RAISED", "LEGACY", "DEVICE_SYNC", "PAGEABLE", "ALONE", "LOADER")
IN_KERNELS = ("chunks", "grid-cap", "shorter-blocks", "occupancy-cap", "carveout")
IN_CUDA = ("priority", "partition", "dependent-launch", *IN_KERNELS, "host")
# For each situation, the remedies to try in it.
CASES = {
    "cuda": {
        "": ["priority"],
        "RAISED": ["partition", "dependent-launch", *IN_KERNELS],
        "RAISED LEGACY": ["host"],
        "RAISED DEVICE_SYNC": ["host"],
        "RAISED LOADER": ["host"],
        "ALONE": ["host"],
        "ALONE PAGEABLE": ["host"],
    },
    "pytorch": {
        "TRITON": ["priority"],
        "RAISED TRITON": ["chunks"],
        "RAISED TRITON GRAPH": ["host"],
        "RAISED": ["partition", "micro-batches"],
        "ALONE": ["host"],
        "ALONE PAGEABLE": ["host"],
    },
}
# The deadline is this many times the best latency that the remedy is predicted to give.
SLACK = 1.5


def output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode > ("tune" in command):
        raise RuntimeError(f"{command}: {done.stderr[-1500:]}")
    return done.stdout


def smsched(*words: object) -> Any:
    return json.loads(output(os.environ.get("SMSCHED", "smsched"), *words, "--json"))


def options(scenario: Path, remedy: str, *flags: str) -> list[Any]:
    found = smsched("tune", scenario, "--only", remedy, *flags)["options"]
    return [option for option in found if option["code"]]


def build(language: str, situation: str, code: str, stem: Path, *flags: str) -> list[object]:
    """The command that runs the program with `code` pasted in."""
    source = stem.with_suffix(".cu" if language == "cuda" else ".py")
    source.write_text(paste((HERE / f"program{source.suffix}").read_text(), code))
    if language == "pytorch":
        return [sys.executable, source, *situation.split()]
    macros = [f"-D{name}={int(name in situation.split())}" for name in MACROS]
    output(os.environ.get("NVCC", "nvcc"), "-arch=sm_90", *macros, *flags, source, "-o", stem)
    return [stem]


def compile_all() -> None:
    def check(remedy: str) -> None:
        [option] = options(HERE / "program.toml", remedy)
        with tempfile.TemporaryDirectory() as folder:
            build("cuda", "", option["code"], Path(folder, "program"), "-c")
        print(f"{remedy} compiles: {option['change']}")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(check, IN_CUDA))


def run_all(language: str, folder: Path) -> bool:
    def stem(*names: str) -> Path:
        return folder / "-".join([language, *" ".join(names).lower().split()])

    def advised(case: tuple[str, str]) -> tuple[Any, list[object]]:
        (situation, remedy), scenario = case, stem(case[0]).with_suffix(".toml")
        best = options(scenario, remedy, "--deadline=1us")[0]["p99_ns"]
        option = [*options(scenario, remedy, f"--deadline={SLACK * best:.0f}ns"), None][0]
        option = option or options(scenario, remedy, "--deadline=1us")[0]
        return option, build(language, situation, option["code"], stem(*case), "-lcuda")

    situations, before, holds = CASES[language], {}, True
    cases = [(situation, remedy) for situation, some in situations.items() for remedy in some]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = list(
            pool.map(lambda it: build(language, it, "", stem(it), "-lcuda"), situations)
        )
        for situation, program in zip(situations, programs, strict=True):
            trace, scenario = (stem(situation).with_suffix(it) for it in (".json.gz", ".toml"))
            command = os.environ.get("SMSCHED", "smsched")
            before[situation] = output(command, "capture", "-o", trace, "--", *program).split()
            bulk = [] if "ALONE" in situation else ["--background-job=bulk"]
            flags = ["--job=frame", *bulk, "--duration=400ms", "--period=8ms", "--jitter=2ms"]
            smsched("import", "--urgent", trace, *flags, "-o", scenario)
        fixes = [pool.submit(advised, case) for case in cases]
    for (situation, remedy), fix in zip(cases, fixes, strict=True):
        try:
            option, program = fix.result()
            (old_sum, _, old), (new_sum, _, new) = before[situation], output(*program).split()
        except (RuntimeError, ValueError, IndexError) as error:
            holds = False
            print(f"{situation} {remedy} FAILED: {error!r}")
            continue
        holds &= old_sum == new_sum
        times = " | ".join(f"{int(it) / 1e3:.0f}" for it in (old, option["p99_ns"], new))
        print(f"| {option['change']} | {times} | {'same' if old_sum == new_sum else 'DIFFER'} |")
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("compile")
    run = commands.add_parser("run")
    run.add_argument("language", choices=CASES)
    run.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "compile":
        return compile_all()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| Fix | p99 before, µs | Predicted | Measured | Results |\n|---|---|---|---|---|")
    sys.exit(not run_all(arguments.language, arguments.folder.resolve()))


if __name__ == "__main__":
    main()

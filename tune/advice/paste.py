"""Puts the code that `smsched tune` prints into a program, where each section's comment says."""

import re
import textwrap

# How a section's comment begins, and the program's mark for it.
PLACES = {
    r"At the top of (\w+)": "top",
    r"Around the body of (\w+)": "body",
    r"In place of each launch of (\w+)": "launch",
    r"Before any": "before",
    r"Where the streams": "streams",
    r"Once, before": "setup",
    r"Once, for each": "pin",
    r"Once, to capture": "capture",
    r"In each job": "job",
    r"In place of each (?:cudaDeviceSync|torch.cuda.sync)": "wait",
    r"In place of the bulk": "batch",
    r"In place of each bulk copy": "copy",
}


def sections(code: str) -> dict[str, str]:
    """By their marks. Code before any known comment is an error."""
    found: dict[str, str] = {}
    mark = ""
    for line in filter(None, code.splitlines()):
        for pattern, place in PLACES.items():
            if start := re.match(f"(?://|#) {pattern}", line):
                mark = " ".join([place, *start.groups()])
                found.setdefault(mark, "")
        found[mark] += f"{line}\n"
    return found


def paste(program: str, code: str) -> str:
    for mark, section in sections(code).items():
        marked = re.search(rf"(?ms)^( *)(?://|# )@ {mark}\n(.*?)^ *(?://|# )@ end\n", program)
        if not marked:
            raise ValueError(f"the program has no mark `{mark}`")
        new = textwrap.indent(section.replace("/* the body */", f"\n{marked[2]}"), marked[1])
        program = program[: marked.start()] + new + program[marked.end() :]
        if "a first parameter" in section:
            name = mark.split()[1]
            program = re.sub(rf"(__global__ .*\b{name}\()", r"\1unsigned first, ", program)
            program = program.replace(f"def {name}(", f"def {name}(first, ")
            program = program.replace("@triton.jit", '@triton.jit(do_not_specialize=["first"])')
    return program

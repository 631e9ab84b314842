"""From Python's values to a command line."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import sysconfig
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from . import _native
from ._result import InputError, Result

# These commands read one scenario, which can then be text.
TAKE_TEXT = ("predict", "tune", "sweep", "worst", "capacity")
# A profile can be exported only once.
exported: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()


def program() -> Path | None:
    """The command, which measures separate processes."""
    found = shutil.which("smsched", path=sysconfig.get_path("scripts")) or shutil.which("smsched")
    return Path(found) if found else None


def without_none(value: Any, path: str = "") -> Any:
    if isinstance(value, Mapping):
        items = ((key, item) for key, item in value.items() if item is not None)
        return {key: without_none(item, f"{path}.{key}") for key, item in items}
    if isinstance(value, (list, tuple)):
        return [without_none(item, f"{path}.{index}") for index, item in enumerate(value)]
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        raise InputError(f"{path[1:]}: a scenario cannot hold {value}")
    return value


def scenario_text(value: object) -> str | None:
    if isinstance(value, Result):
        if value.scenario is None:
            raise InputError("this result holds no scenario")
        return value.scenario
    if isinstance(value, Mapping):
        return _native.to_toml(json.dumps(without_none(value), default=word))
    is_text = isinstance(value, str) and "=" in value and not os.path.exists(value)
    is_path = is_text and re.fullmatch(r"[^\n]*\.toml", str(value), re.IGNORECASE)
    return str(value) if is_text and not is_path else None


def word(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def file_for(value: Any, folder: Path) -> str:
    """A profile of PyTorch's as a file, and anything else as it is."""
    if not hasattr(value, "export_chrome_trace"):
        return word(value)
    path = folder / f"profile-{len(list(folder.iterdir())) + 1}.json"
    if value not in exported:
        value.export_chrome_trace(str(path))
        exported[value] = path.read_bytes()
    path.write_bytes(exported[value])
    return str(path)


def flag_words(name: str, value: Any, folder: Path) -> list[str]:
    # `from` is a word of Python's, and so is written `from_`.
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, Mapping):
        value = [f"{key}={word(item)}" for key, item in value.items()]
    if name == "block" and isinstance(value, (list, tuple)):
        value = "x".join(map(word, value))
    values = value if isinstance(value, (list, tuple, range, set, frozenset, Iterator)) else [value]
    return [f"{flag}={file_for(item, folder)}" for item in values]


def call(command: str, inputs: Sequence[Any], flags: Mapping[str, Any]) -> Result:
    with tempfile.TemporaryDirectory() as name:
        folder, text, words = Path(name), None, list[str]()
        for value in (it for it in inputs if it is not None):
            own = None if command in ("capture", "inspect", "example") else scenario_text(value)
            if own is None:
                words.append(file_for(value, folder))
            elif command in TAKE_TEXT:
                text, words = own, ["-"]
            else:
                words.append(str(folder / f"scenario-{len(words) + 1}.toml"))
                Path(words[-1]).write_text(own, encoding="utf-8")
        options = [it for flag in flags.items() for it in flag_words(*flag, folder)]
        return Result(_native.answer(["smsched", command, *options, "--", *words], text, program()))

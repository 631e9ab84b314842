"""What a command gives, or raises."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Callable, Iterator, KeysView
from typing import Any

from . import _native


class SmschedError(Exception):
    """A command failed. The message is the command's."""


class InputError(SmschedError, ValueError):
    """Bad input or usage."""


class OutputError(SmschedError, OSError):
    """A file could not be written."""


class NoGpuError(SmschedError):
    """There is no usable GPU or driver."""


class Result:
    """A command's answer. A goal that is not met is an answer too, and false: see `ok`."""

    text: str
    """What the command prints."""
    warnings: list[str]
    exit_code: int
    scenario: str | None
    """The TOML that `example`, `import_traces`, `tune` or `worst` made."""

    def __init__(self, reply: _native.Reply) -> None:
        self._chart: Callable[[], bytes | None] | bytes | None = reply.chart
        self.text, self._json, self.warnings, self.exit_code, self.scenario = reply.views()

    @property
    def ok(self) -> bool:
        """Whether the command would exit with 0."""
        return self.exit_code == 0

    def to_dict(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        return dict(json.loads(self._json))

    def chart(self) -> bytes | None:
        """Its main chart, as a PNG."""
        if callable(self._chart):
            self._chart = self._chart()
        return self._chart

    def keys(self) -> KeysView[str]:
        return self.to_dict().keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __bool__(self) -> bool:
        return self.ok

    def __getstate__(self) -> dict[str, Any]:
        # What draws the chart cannot be pickled, but the chart can.
        self.chart()
        return self.__dict__

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __repr__(self) -> str:
        return "\n".join([self.text, *(f"warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        page = f"<pre>{html.escape(repr(self))}</pre>"
        if chart := self.chart():
            source = f"data:image/png;base64,{base64.b64encode(chart).decode()}"
            page += f'<img style="max-width: 60em" alt="chart" src="{source}">'
        return page

"""The `smsched` command."""

import signal
import sys

from . import _native
from ._calling import program


def main() -> None:
    # The program takes Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run(["smsched", *sys.argv[1:]], program()))


if __name__ == "__main__":
    main()

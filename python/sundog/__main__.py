"""The `sundog` that pip puts on the PATH. It becomes the real command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, which the job's processes would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin/sundog", ["sundog", *sys.argv[1:]])


if __name__ == "__main__":
    main()

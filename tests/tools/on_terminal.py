"""Runs a command on a pseudo-terminal, copies what it shows to standard output, and exits as it does.

The variable TYPED has what a person types there.
"""

import contextlib
import os
import pty
import subprocess
import sys


def main() -> None:
    screen, terminal = pty.openpty()
    with subprocess.Popen(sys.argv[1:], stdin=terminal, stdout=terminal, stderr=terminal) as command:
        os.close(terminal)
        os.write(screen, os.environb.get(b"TYPED", b""))
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while shown := os.read(screen, 65536):
                sys.stdout.buffer.write(shown)
                sys.stdout.buffer.flush()
    sys.exit(command.returncode)


if __name__ == "__main__":
    main()

"""A program that cleans up after the command, however that ends.

Its argument is the scratch folder. Each line of its input is the process group now running, or 0.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

if __name__ == "__main__":
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    group = int(["0", *sys.stdin][-1])
    if group:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    # A process that is being killed may still finish making a file.
    for _ in range(20):
        shutil.rmtree(sys.argv[1], ignore_errors=True)
        if not os.path.exists(sys.argv[1]):
            break
        time.sleep(0.1)

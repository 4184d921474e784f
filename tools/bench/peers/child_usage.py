"""Runs the command in its arguments, and prints its exit status, its seconds and its peak resident MB.

A child's peak starts from its parent's, so the parent has to be a process as small as this one.
"""

import os
import sys
import time


def main() -> None:
    no_output = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=no_output), 0)
    print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


if __name__ == "__main__":
    main()

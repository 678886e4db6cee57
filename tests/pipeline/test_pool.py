"""The threads that run tiles leave the process as they found it."""

import subprocess
import sys

import pytest

# Ctrl-C just after a thread has started, when its pool does not know of it yet.
INTERRUPTED = """
import sys, threading
from denoise_lib.pipeline.pool import tile_pool
start, calls = threading.Thread.start, iter(range(9))
def interrupted(thread):
    start(thread)
    if next(calls) == int(sys.argv[1]):
        raise KeyboardInterrupt
threading.Thread.start = interrupted
try:
    with tile_pool(1) as pool:
        pool.submit(int).result()
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("thread", "01")
def test_python_exits_after_ctrl_c_while_a_thread_starts(thread):
    command = [sys.executable, "-c", INTERRUPTED, thread]
    assert subprocess.check_output(command, timeout=60, text=True) == "stopped\n"

"""Runs small programs, each in a forked child of one Python, since importing PyTorch is slow."""

import contextlib
import os
import sys
import traceback


def run_in_child(program, output):
    """Returns the program's exit status, and leaves what it printed in the file `output`."""
    sys.stdout.flush()
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    with contextlib.suppress(BaseException), open(output, "w") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
        try:
            program()
            status = 0
        except BaseException:
            traceback.print_exc()
        sys.stdout.flush()
    os._exit(status)

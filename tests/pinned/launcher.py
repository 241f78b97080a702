"""Runs the `tallow` command, each time in a new process that has its modules already loaded.

Loading them is most of what a command costs. No module is named here, so any may move. Each line
of input asks for one command, and is answered by its exit code. Workers start as they always do.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import sys
import time
import traceback
from importlib.metadata import entry_points

COMMAND_SECONDS = 300


def serve():
    [command] = entry_points(group="console_scripts", name="tallow")
    main, package = command.load(), importlib.import_module("tallow")
    for module in pkgutil.walk_packages(package.__path__, "tallow."):
        importlib.import_module(module.name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            os._exit(run(main, **json.loads(line)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def run(main, args, cwd, env, stdout, stderr):
    signal.alarm(COMMAND_SECONDS)
    for number, path in enumerate((os.devnull, stdout, stderr)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv = ["tallow", *args]
    try:
        ending = main()
    except SystemExit as error:
        ending = error.code
    except BaseException:
        ending = traceback.format_exc()
    if isinstance(ending, str):
        print(ending, file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    return 1 if isinstance(ending, str) else ending or 0


if __name__ == "__main__":
    serve()

"""Spread work over the processor's cores, in copies of this process.

The standard library's pools take long to load, and their workers outlive a parent that is killed.
"""

import os
import pickle
import signal
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import BinaryIO, NoReturn, TypeVar

from tallow.system.errors import TallowError

_MOST_CHILDREN = 4
_BUFFER_BYTES = 1 << 20

Share = TypeVar("Share")
Result = TypeVar("Result")


@contextmanager
def side_by_side(
    work: Callable[[Share], Iterable[Result]], shares: Sequence[Share]
) -> Iterator[Iterator[Result]]:
    """Start the work on each share, and yield all the results, in the order of the shares.

    The work must not use what this process has open. A child waits while its results are unread.
    """
    count = min(len(shares), os.cpu_count() or 1, _MOST_CHILDREN)
    # A copy of a process with threads may find a lock held that nobody will release.
    if count < 2 or threading.active_count() > 1:
        yield chain.from_iterable(map(work, shares))
        return
    with ExitStack() as stack:
        streams: list[BinaryIO] = []
        for number in range(count):
            ours, theirs = socket.socketpair()
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            with ours, theirs:
                streams.append(stack.enter_context(ours.makefile("rb")))
                if not (pid := os.fork()):
                    # With these closed, the child's next write fails once the parent is gone.
                    ours.close()
                    for stream in streams:
                        stream.close()
                    _serve(work, shares[number::count], theirs.makefile("wb"))
            stack.callback(_end, pid)
        yield chain.from_iterable(_received(streams[n % count]) for n in range(len(shares)))


def _serve(
    work: Callable[[Share], Iterable[Result]], shares: Sequence[Share], stream: BinaryIO
) -> NoReturn:
    def send(message: object) -> None:
        pickle.dump(message, stream)
        stream.flush()

    try:
        os.nice(5)  # Every result waits for the parent, so it comes first.
        for share in shares:
            for result in work(share):
                send(result)
            send(StopIteration())
    except Exception as error:
        send(error)
    finally:
        os._exit(0)


def _received(stream: BinaryIO) -> Iterator[Result]:
    """Yield the results of one share."""
    while True:
        try:
            message = pickle.load(stream)
        except (EOFError, pickle.UnpicklingError):
            raise TallowError("A helper process ended before its work was done.") from None
        if isinstance(message, StopIteration):
            return
        if isinstance(message, Exception):
            raise message
        yield message


def _end(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)

"""A program's standard input, kept open so that it can be spoken to while it works."""

import os
from contextlib import suppress


class Inbox:
    """Never blocks: what does not fit in the pipe waits for the next `flush`."""

    def __init__(self) -> None:
        self.reader, writer = os.pipe()
        os.set_blocking(writer, False)
        self._writer = os.fdopen(writer, "wb", buffering=0)
        self._waiting = bytearray()

    def send(self, message: bytes) -> None:
        self._waiting += message
        self.flush()

    def flush(self) -> None:
        if self._waiting and not self._writer.closed:
            with suppress(BlockingIOError):
                del self._waiting[: os.write(self._writer.fileno(), self._waiting)]

    def hang_up(self) -> None:
        self._writer.close()

    def close(self) -> None:
        self.hang_up()
        os.close(self.reader)

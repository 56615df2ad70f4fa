"""What programs print, in bounded memory."""

import threading

from eldon.safety.sandbox import limits


class Output:
    """Keeps the start and the end: one says what ran, the other how it ended."""

    def __init__(self) -> None:
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        half = limits.KEPT_OUTPUT_BYTES // 2
        with self._lock:
            room = half - len(self._head)
            self._head += data[:room]
            self._tail += data[room:]
            del self._tail[:-half]
            self._size += len(data)

    def note(self, text: str) -> None:
        """Add a line of ELDON's own."""
        is_mid_line = bytes((self._tail or self._head)[-1:]) not in (b"", b"\n")
        self.add(b"\n" * is_mid_line + f"[{text}]\n".encode(errors="replace"))

    def __str__(self) -> str:
        with self._lock:
            missing = self._size - len(self._head) - len(self._tail)
            data = self._head + (f"\n[{missing:,} bytes left out]\n".encode() if missing else b"") + self._tail
        return data.decode(errors="replace").replace("\r\n", "\n")

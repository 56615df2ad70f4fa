"""The seccomp filter of both Linux tiers."""

import errno
import os
import socket
import struct
import sys
from collections.abc import Iterable, Mapping

from eldon.safety.sandbox.warden.calls import ARCHITECTURE, NUMBERS

assert sys.platform == "linux"

Code = list[bytes]

NETWORK_FAMILIES = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
"""No Unix sockets: one in a visible folder leads out, whatever the network is."""

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_KILL, _FAIL, _REFER, _ALLOW = 0x80000000, 0x50000, 0x7FC00000, 0x7FFF0000
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32_CALLS = 0x40000000
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def assemble(families: Iterable[int], absent: Iterable[str] = (), referred: Iterable[str] = ()) -> bytes:
    """Allow sockets of `families` only. `absent` calls seem not to exist, and `referred` ones go to the referee."""
    denied = _FAIL | errno.EACCES
    rules = {name: [_step(_RETURN, _REFER)] for name in referred}
    # Opening to read, and a process's own limits, need no ruling.
    for name, argument, mask in (("open", 1, _WRITING), ("openat", 2, _WRITING), ("prlimit64", 0, 0xFFFFFFFF)):
        if name in rules:
            rules[name] = _allow_if(argument, [0], _REFER, mask)
    # io_uring opens sockets without `socket`, and the kernel's keyrings hold secrets.
    for name in (*absent, "io_uring_setup", "add_key", "request_key", "keyctl"):
        rules[name] = [_step(_RETURN, _FAIL | errno.ENOSYS)]
    rules["socket"] = _allow_if(0, families, denied)
    # One of a pair of datagram sockets can send to any address.
    rules["socketpair"] = _allow_if(1, [socket.SOCK_STREAM, socket.SOCK_SEQPACKET], denied, mask=0xF)
    return b"".join(_dispatch(rules))


def _dispatch(rules: Mapping[str, Code]) -> Code:
    # Another calling convention has other numbers, which would pass every rule.
    code = [_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, ARCHITECTURE, 1, 0), _step(_RETURN, _KILL)]
    code += [_step(_LOAD, _NUMBER), _step(_IF_AT_LEAST, _X32_CALLS, 0, 1), _step(_RETURN, _FAIL | errno.ENOSYS)]
    for name, rule in rules.items():
        if name in NUMBERS:
            code += [_step(_IF_EQUAL, NUMBERS[name], 0, len(rule)), *rule]
    return [*code, _step(_RETURN, _ALLOW)]


def _allow_if(argument: int, values: Iterable[int], otherwise: int, mask: int = 0xFFFFFFFF) -> Code:
    code = [_step(_LOAD, _ARGUMENTS + 8 * argument), _step(_AND, mask)]
    for value in values:
        code += [_step(_IF_EQUAL, value, 0, 1), _step(_RETURN, _ALLOW)]
    return [*code, _step(_RETURN, otherwise)]


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, operand)

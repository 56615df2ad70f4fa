"""Looking a host up once, so that the addresses that the gate passes are the ones connected to."""

import socket

from eldon.core.errors import ToolError
from eldon.core.threads import in_thread
from eldon.safety.gate import Gate


class UnknownHost(ToolError):
    def __init__(self, host: str) -> None:
        super().__init__(f"{host} could not be found. Check the name; if it is right, this computer may be offline.")


async def vetted_addresses(gate: Gate, host: str, port: int) -> list[str]:
    """The IP addresses of `host`, best first, each passed by the gate.

    Connect to one of these and not to the name, since a second lookup may give another answer.
    A lookup already tells the name to its owner, so `gate.request` comes first.
    """
    if not 0 < port < 1 << 16:
        raise ToolError(f"There is no port {port}. Check the URL.")
    try:
        records = await in_thread(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        raise UnknownHost(host) from None
    addresses = list(dict.fromkeys(str(record[4][0]) for record in records))
    for address in addresses:
        gate.connection(host, port, address)
    return addresses

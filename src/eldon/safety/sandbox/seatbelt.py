"""The Seatbelt tier, for macOS."""

from collections.abc import Sequence
from typing import Any

from eldon.safety.sandbox.view import Access, View

_BASE = """
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
# The one Unix socket is the system's resolver, and the services check certificates and read the network's settings.
_NETWORK = """
(allow system-socket)
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""
_RULES = {
    Access.NONE: "(deny file-read* file-write* {0})",
    Access.READ: "(allow file-read* {0}) (deny file-write* {0})",
    Access.WRITE: "(allow file-read* file-write* {0})",
}
_PINNED = "(deny file-write-unlink {0})"


def orders(argv: Sequence[str], view: View) -> dict[str, Any]:
    """The last rule that matches wins. Paths go in as parameters, so that no name can be read as a rule."""
    rules = [(_RULES[access], "subpath", path) for path, access in view.rules()]
    rules += [(_PINNED, "literal", folder) for folder in (view.workspace, view.temp, *view.pinned())]
    lines, parameters = [_BASE, _NETWORK if view.network else ""], []
    for number, (rule, extent, path) in enumerate(rules):
        lines.append(rule.format(f'({extent} (param "P{number}"))'))
        parameters += ["-D", f"P{number}={path}"]
    return {"argv": ["/usr/bin/sandbox-exec", "-p", "\n".join(lines), *parameters, "--", *argv]}

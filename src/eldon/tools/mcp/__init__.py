"""The user's MCP servers, as one on-demand toolset each."""

from eldon.core.errors import EldonError, explain
from eldon.core.settings import Settings
from eldon.core.tool import Toolset, unusable
from eldon.tools.mcp.config import read_server, servers_in_config, servers_in_json
from eldon.tools.mcp.toolset import McpServer, identifier


def toolsets(settings: Settings) -> list[Toolset]:
    """A mistake in one entry, or in one file, leaves the others working."""
    found: dict[str, Toolset] = {}

    def broken(name: str, error: Exception) -> Toolset:
        return Toolset(f"mcp_{name}", "", [unusable(f"mcp_{name}", explain(error))])

    for file, read in (("mcp.json", servers_in_json), ("config.toml", servers_in_config)):
        try:
            entries = read(settings)
        except (EldonError, OSError) as error:
            found[file], entries = broken(identifier(file), error), {}
        for written, entry in entries.items():
            name = identifier(written).lower()
            try:
                server = read_server(entry, settings, f"{file}, server {written}")
            except EldonError as error:
                found[name] = broken(name, error)
            else:
                found.pop(name, None)
                found |= {name: McpServer(name, server, settings.home)} if server else {}
    return list(found.values())

"""An MCP server on stdio with the faults that real ones have. Its argument is a JSON file of the tools to list."""

import json
import os
import sys
import time

with open(sys.argv[1], encoding="utf-8") as listing:
    TOOLS = json.load(listing)
PAGE = 3


def answer(method, params):
    if method == "initialize":
        about = {"name": "odd", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        at = int(params.get("cursor", 0))
        return {"tools": TOOLS[at : at + PAGE]} | ({"nextCursor": str(at + PAGE)} if at + PAGE < len(TOOLS) else {})
    if method != "tools/call":
        return None
    if params["name"] == "crash":
        sys.exit(f"Error: the key {os.environ['KEY']} was rejected")
    if params["name"] == "hang":
        time.sleep(60)
    return {"content": [], "structuredContent": {"pid": os.getpid(), "got": params.get("arguments")}}


print("A banner that is not JSON", flush=True)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params") or {})
        reply = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

"""An MCP server that offers the tools named on its command line, and does nothing when they are called.

It is started for a single turn, and the MCP library would take longer to import than the turn takes.
"""

import json
import sys
from typing import Any


def answer(request: dict[str, Any], tools: list[str]) -> dict[str, Any]:
    match request["method"]:
        case "initialize":
            version, server = request["params"]["protocolVersion"], {"name": "stand-in", "version": "1"}
            return {
                "result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}
            }
        case "tools/list":
            return {
                "result": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in tools]}
            }
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": "A stand-in took this call."}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin.buffer):
        if "id" in message and "method" in message:
            print(
                json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer(message, sys.argv[1:])}),
                flush=True,
            )

import json

import pytest


@pytest.fixture
def tool():
    """Calls one tool of a real MCP server. Gives its text, or the protocol's error."""

    def call(place, name, /, **arguments):
        params = {"name": name, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = json.loads(place.run("mcp", "--tools", "all", stdin=json.dumps(request)).stdout)
        if "error" in reply:
            return reply["error"]["message"]
        assert not reply["result"]["isError"], reply
        return reply["result"]["content"][0]["text"]

    return call

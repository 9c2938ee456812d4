"""The HTTP face: the API, events, remote MCP and the console."""

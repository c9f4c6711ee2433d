"""Bridges to other systems: MCP, LangChain, OpenTelemetry and Temporal."""

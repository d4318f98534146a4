"""What the LangChain, LlamaIndex and MCP adapters share."""

"""What to tell someone whose file cannot be read."""

READABLE = (
    "Camer reads exports of ChatGPT, Claude, Open WebUI and Google AI Studio; transcripts of Claude Code and Codex; "
    "OpenAI-style, LangChain, LlamaIndex and ShareGPT messages and mem0's memories, as JSON or JSON Lines; "
    "and notes in .md or .txt files."
)

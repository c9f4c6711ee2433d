"""The server behind `toolbind serve`: OpenAI-compatible routes and a web page. See docs/serve.md."""

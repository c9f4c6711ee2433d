"""JSON Schema, for tools, structured answers, providers, grammars, lint and the web form."""

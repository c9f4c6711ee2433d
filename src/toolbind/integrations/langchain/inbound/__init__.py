"""LangChain's objects, taken as they are where toolbind wants its own."""

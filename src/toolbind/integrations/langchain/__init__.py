"""LangChain's tools in toolbind, and toolbind's in LangChain. See docs/langchain.md."""

from toolbind.errors import MissingExtraError

try:
    from toolbind.integrations.langchain.inbound import from_langchain
    from toolbind.integrations.langchain.outbound import to_langchain as to_langchain  # For Tool's method.
except ModuleNotFoundError as error:
    if not str(error.name).startswith("langchain_core"):
        raise
    raise MissingExtraError("This needs LangChain, which is not installed. Run: pip install langchain") from error

__all__ = ["from_langchain"]

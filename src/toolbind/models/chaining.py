"""What lets a model or an agent stand in a LangChain chain or graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from toolbind.errors import ConfigurationError


class Chainable:
    def to_langchain(self) -> Any:
        """This as one of LangChain's own objects: a chat model for a model, and otherwise a `Runnable`."""
        from toolbind.integrations.langchain import to_langchain

        return to_langchain(self)

    def __or__(self, following: Any) -> Any:
        return self.to_langchain() | following

    def __ror__(self, preceding: Any) -> Any:
        return preceding | self.to_langchain()

    def __call__(self, *input: Any, config=None) -> Any:  # type: ignore[no-untyped-def]  # LangGraph reads the type.
        """`prompt | model` and `add_node` call what is no `Runnable`, with a `config`, and run the one it gives."""
        if config is None or len(input) != 1:
            raise ConfigurationError(
                f"A {type(self).__name__} is not a function. Use its invoke(), or give LangChain its to_langchain()."
            )
        return self.to_langchain()


class ChainableModel(Chainable):
    """An agent has neither of these: starting its run again would repeat its tools."""

    def with_retry(self, **options: Any) -> Any:
        """LangChain's `with_retry`, on `to_langchain()`."""
        return self.to_langchain().with_retry(**options)

    def with_fallbacks(self, fallbacks: Iterable[Any], **options: Any) -> Any:
        """LangChain's `with_fallbacks`, on `to_langchain()`."""
        others = [each.to_langchain() if isinstance(each, Chainable) else each for each in fallbacks]
        return self.to_langchain().with_fallbacks(others, **options)

"""`batch` and `abatch`, for anything that has `invoke` and `ainvoke`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from toolbind._internal.threads import next_item, start_thread
from toolbind.errors import ConfigurationError

T = TypeVar("T")
Config = Mapping[str, Any] | None

_DEFAULT_THREADS = 32


class Batching(ABC, Generic[T]):
    @abstractmethod
    def invoke(self, *input_and_config: Any, **options: Any) -> T: ...

    @abstractmethod
    async def ainvoke(self, *input_and_config: Any, **options: Any) -> T: ...

    def batch(
        self,
        inputs: Iterable[Any],
        config: Config | Sequence[Config] = None,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> list[T]:
        """Answer each input, in order, `config["max_concurrency"]` at a time (32 by default)."""
        inputs = _listed(inputs)
        configs = _one_for_each(config, len(inputs))
        results: list[Any] = [None] * len(inputs)
        finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()
        waiting = enumerate(inputs)

        def start(count: int) -> None:
            for index, input in islice(waiting, count):
                start_thread(partial(self.invoke, input, configs[index], **options), partial(report, index))

        def report(index: int, result: object, error: BaseException | None) -> None:
            finished.put((index, result, error))

        start(_concurrency(config) or _DEFAULT_THREADS)
        for _ in inputs:
            index, result, error = next_item(finished)
            if error and not (return_exceptions and isinstance(error, Exception)):
                raise error
            results[index] = error or result
            start(1)
        return results

    async def abatch(
        self,
        inputs: Iterable[Any],
        config: Config | Sequence[Config] = None,
        *,
        return_exceptions: bool = False,
        **options: Any,
    ) -> list[T]:
        """Answer each input, in order, `config["max_concurrency"]` at a time (all at once by default)."""
        import asyncio

        inputs = _listed(inputs)
        turns = asyncio.Semaphore(_concurrency(config) or len(inputs))

        async def answer(input: object, config: Config) -> T:
            async with turns:
                return await self.ainvoke(input, config, **options)

        tasks = list(map(asyncio.create_task, map(answer, inputs, _one_for_each(config, len(inputs)))))
        try:
            results: list[Any] = await asyncio.gather(*tasks, return_exceptions=return_exceptions)
            return results
        finally:
            for task in tasks:
                task.cancel()


def _listed(inputs: Iterable[Any]) -> list[Any]:
    if isinstance(inputs, str | Mapping):
        raise ConfigurationError("batch takes a list of inputs. For one input, use invoke.")
    return list(inputs)


def _one_for_each(config: Config | Sequence[Config], count: int) -> Sequence[Config]:
    if not isinstance(config, Sequence):
        return [config] * count
    if len(config) != count:
        raise ConfigurationError(f"batch got {count} inputs and {len(config)} configs. Give one for all, or one each.")
    return config


def _concurrency(config: Config | Sequence[Config]) -> int | None:
    first = next(iter(config), None) if isinstance(config, Sequence) else config
    limit: int | None = first.get("max_concurrency") if first else None
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise ConfigurationError(f"max_concurrency must be a whole number above 0, not {limit!r}.")
    return limit

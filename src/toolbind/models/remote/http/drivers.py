"""Carrying out an exchange, sync and async: a transport for each attempt, and the waits between attempts."""

from __future__ import annotations

import time

from toolbind.models.remote.http.connections import AsyncTransport, Transport, loop_pool, pool
from toolbind.models.remote.http.exchange import Broken, Exchange, Failed
from toolbind.models.remote.http.targets import target_of
from toolbind.models.request import Reply


def send(exchange: Exchange, own: Transport | None = None) -> Reply:
    """`own` is the user's client, in place of the shared connections."""
    while True:
        exchange.begin()
        try:
            _attempt(exchange, own)
            return exchange.reply()
        except Failed as failed:
            failure = failed.failure
        time.sleep(exchange.delay_after(failure))


async def asend(exchange: Exchange, own: AsyncTransport | None = None) -> Reply:
    import asyncio

    while True:
        exchange.begin()
        try:
            await _aattempt(exchange, own)
            return exchange.reply()
        except Failed as failed:
            failure = failed.failure
        await asyncio.sleep(exchange.delay_after(failure))


def _attempt(exchange: Exchange, own: Transport | None) -> None:
    try:
        (own or pool).post(target_of(exchange.route.url), exchange)
    except Broken as broken:
        exchange.take_break(broken)


async def _aattempt(exchange: Exchange, own: AsyncTransport | None) -> None:
    import asyncio

    def shorten() -> None:
        if not timer.expired():
            timer.reschedule(loop.time() + exchange.remaining)

    loop, target = asyncio.get_running_loop(), target_of(exchange.route.url)
    transport = own or await loop_pool(loop)
    try:
        async with asyncio.timeout(exchange.seconds_left()) as timer:
            exchange.on_complete = shorten
            await transport.apost(target, exchange)
    except Broken as broken:
        exchange.take_break(broken)
    except TimeoutError:
        if not timer.expired():
            raise
        if not exchange.complete:
            raise Failed(exchange.timed_out()) from None
    finally:
        exchange.on_complete = None

"""What each fast path is worth: rows of the benchmark with the path, and with a library or the plain way in its place.

pip install aiohttp pyreqwest uvloop; python -m benchmarks.fast_paths [--uvloop] [--rounds N] [NAME ...]
"""

import argparse
import asyncio
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from statistics import median
from unittest.mock import patch

from benchmarks.peers.contestants import toolbind as contestant
from benchmarks.peers.measuring import scripted_server
from benchmarks.peers.rows import ROWS
from benchmarks.peers.workloads import Subject
from toolbind.models.remote.http import drivers
from toolbind.models.remote.http.clients import AsyncClientTransport, ClientTransport


class Aiohttp:
    def __init__(self):
        import aiohttp

        self.session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        self.aclose = self.session.close

    async def apost(self, target, exchange):
        async with self.session.post(
            exchange.route.url, data=exchange.body, headers=exchange.route.headers
        ) as response:
            exchange.take_head(response.status, {name.lower(): value for name, value in response.headers.items()})
            async for data in response.content.iter_any():
                exchange.take(data)


class Pyreqwest:
    def __init__(self, builder="ClientBuilder"):
        from pyreqwest import client

        self.client = getattr(client, builder)().build()
        self.aclose = self.client.close

    def request(self, exchange):
        request = self.client.post(exchange.route.url).headers(exchange.route.headers).body_bytes(exchange.body)
        return request.streamed_read_buffer_limit(0).build_streamed()  # Or a chunk would wait for the next ones.

    def post(self, target, exchange):
        with self.request(exchange) as response:
            exchange.take_head(response.status, dict(response.headers))
            while (data := response.body_reader.read_chunk()) is not None:
                exchange.take(bytes(data))

    async def apost(self, target, exchange):
        async with self.request(exchange) as response:
            exchange.take_head(response.status, dict(response.headers))
            while (data := await response.body_reader.read_chunk()) is not None:
                exchange.take(bytes(data))


@contextmanager
def in_place_of_the_pool(new_async, sync=None):
    async def kept():  # The loop ends its generators before it closes.
        transport = new_async()
        try:
            while True:
                yield transport
        finally:
            await transport.aclose()

    by_loop = {}

    async def loop_pool(loop):
        if loop not in by_loop:
            generator = kept()
            by_loop[loop] = await anext(generator), generator
        return by_loop[loop][0]

    with patch.multiple(drivers, loop_pool=loop_pool, pool=sync or drivers.pool):
        yield


HTTP_ROWS = ("steps-10", "runs-200", "chunk", "chunk-paced")
REPLACEMENTS = {
    "httpx2": (HTTP_ROWS, lambda: in_place_of_the_pool(AsyncClientTransport.proxied, ClientTransport.proxied())),
    "aiohttp": (["runs-200"], lambda: in_place_of_the_pool(Aiohttp)),
    "pyreqwest": (HTTP_ROWS, lambda: in_place_of_the_pool(Pyreqwest, Pyreqwest("SyncClientBuilder"))),
    "no-memo": (
        ["steps-10", "steps-100"],
        lambda: patch("toolbind.models.turn.Continuation.keep_for", lambda *_: None),
    ),
    "no-plain-types": (
        ["invoke", "define"],
        lambda: patch("toolbind.tools.define.arguments.plain_type", lambda _: None),
    ),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fast_paths", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(REPLACEMENTS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--uvloop", action="store_true", help="run the async rows on uvloop, and no others")
    options = parser.parse_args()
    ratios = defaultdict(list)
    with ExitStack() as stack:
        subject = Subject(contestant, stack.enter_context(scripted_server()))
        if options.uvloop:
            import uvloop

            stack.enter_context(patch.object(asyncio.events, "new_event_loop", uvloop.new_event_loop))
        for name in (options.names or list(REPLACEMENTS)) * options.rounds:
            rows, replacement = REPLACEMENTS[name]
            for row in [row for row in rows if row == "runs-200" or not options.uvloop]:
                ours = ROWS[row].workload(subject)
                with replacement():
                    ratios[name, row].append(ROWS[row].workload(subject) / ours)
    for (name, row), found in ratios.items():
        print(
            f"{name}: {ROWS[row].label}: {median(found):.2f} times the CPU time ({min(found):.2f} to {max(found):.2f})"
        )


if __name__ == "__main__":
    main()

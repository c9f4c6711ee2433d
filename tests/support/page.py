"""Small pieces that the page's tests share."""

import asyncio
import threading

from toolbind import tool
from toolbind.testing import ScriptedModel

PHONE = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 360, "height": 700}}
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="


def ask(page, question):
    page.locator(".composer textarea").fill(question)
    page.locator(".composer .send:enabled").wait_for()
    page.locator(".composer textarea").press("Enter")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def statuses(page):
    return page.locator(".call .status")


def live_and_reloaded(page):
    yield
    page.reload()
    yield


class Bank:
    """`pay` needs approval, and takes until `is_open` is set."""

    def __init__(self, *, slow=False):
        self.paid, self.is_open = [], threading.Event()
        if not slow:
            self.is_open.set()

        @tool(needs_approval=True)
        async def pay(amount: int, account: int = 1) -> str:
            """Pay."""
            while not self.is_open.is_set():
                await asyncio.sleep(0.01)
            self.paid.append(amount if account == 1 else (account, amount))
            return f"paid {amount}"

        self.pay = pay


class Halting(ScriptedModel):
    """Its first reply gets as far as `start`. Once `released`, it raises `error`, or else goes on with the script."""

    def __init__(self, start, replies, error=None):
        super().__init__(replies)
        self.released, self._start, self._error = threading.Event(), [start], [error]

    def _generate(self, request, on_delta):
        if not self._start:
            return super()._generate(request, on_delta)
        on_delta(start := self._start.pop())
        self.released.wait(30)
        if error := self._error.pop():
            raise error
        reply = super()._generate(request, on_delta)
        reply.text = start + reply.text
        return reply

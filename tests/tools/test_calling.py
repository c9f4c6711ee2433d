import asyncio
import contextvars
import logging
import pickle
import threading
from collections.abc import Sequence
from typing import Literal, TypedDict

import pytest
from pydantic import BaseModel, Field, ValidationError

from toolbind import (
    ApprovalRequiredError,
    ConfigurationError,
    Tool,
    ToolArgumentError,
    ToolDefinitionError,
    ToolException,
    ToolRuntime,
    tool,
)
from toolbind.tools.run.executor import Execution


def call(**args):
    return {"name": "it", "args": args, "id": "c1", "type": "tool_call"}


def make(function, **options):
    return tool("it", description="Do it.", **options)(function)


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request):
    if request.param == "invoke":
        return lambda it, *args, **options: it.invoke(*args, **options)
    return lambda it, *args, **options: asyncio.run(it.ainvoke(*args, **options))


class Item(BaseModel):
    sku: str
    qty: int = Field(1, ge=1)


def order(items: list[Item], speed: Literal["慢", "快"] = "慢", count: int = 1):
    raise AssertionError("It must not run.")


@pytest.mark.parametrize("by_json_schema", [False, True])
@pytest.mark.parametrize(
    ("args", "says"),
    [
        ({}, "items: missing, expected array of object with sku, qty."),
        ({"items": "a"}, 'items: expected array of object with sku, qty, got "a".'),
        ({"items": [{"sku": "a"}, {}]}, "items[1].sku: missing, expected string."),
        ({"items": [], "speed": "急"}, 'speed: expected one of "慢", "快", got "急".'),
        ({"items": [], "count": "many"}, 'count: expected integer, got "many".'),
        ({"items": [], "count": 2.5}, "count: expected integer, got 2.5."),
        ({"items": [], "count": True}, "count: expected integer, got true."),
        ({"items": [], "sped": "快"}, 'unknown argument "sped" (the valid ones are: items, speed, count).'),
    ],
)
def test_a_refusal_names_the_parameter_what_was_expected_and_what_came(args, says, by_json_schema):
    it = make(order, args_schema=make(order).parameters if by_json_schema else None)
    with pytest.raises(ValueError) as raised:
        it.invoke(args)
    assert str(raised.value) == f"Invalid arguments for it: {says}"


def test_a_misspelt_key_in_a_nested_object_is_refused_unless_its_class_takes_extras():
    class Open(Item, extra="ignore"):
        pass

    class Line(TypedDict):
        sku: str

    def by_line(items: list[Line]):
        pass

    def by_sequence(items: Sequence[Item]):
        pass

    def by_open(items: list[Open]):
        return items[0].qty

    args = {"items": [{"sku": "a", "quantity": 5}]}
    for function in (order, by_line, by_sequence):
        with pytest.raises(ToolArgumentError, match=r'argument "quantity" in items\[0\] \(the valid ones are: sku'):
            make(function).invoke(args)
    assert make(by_open).invoke(args) == 1


def test_a_refusal_is_brief_however_much_is_wrong():
    with pytest.raises(
        ToolArgumentError, match=r"items\[0\].qty: expected greater than or equal to 1, got 0"
    ) as raised:
        make(order).invoke({"items": [{"sku": "a", "qty": 0}] * 1000, "speed": "x" * 100_000})
    assert len(str(raised.value)) < 700


def test_very_deep_arguments_are_refused():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(ToolArgumentError, match="too deeply nested"):
        make(lambda value: value).invoke({"value": deep})


@pytest.mark.parametrize("junk", [{"input": ""}, "", "now", None])
def test_a_tool_with_no_parameters_ignores_what_it_is_sent(junk):
    assert make(lambda: "ran").invoke(junk) == "ran"


def test_a_function_cannot_change_the_call_in_the_history():
    def grow(items: list[list[int]]):
        items[0].append(2)

    made = call(items=[[1]])
    make(grow).invoke(made)
    assert made == call(items=[[1]])


def test_content_and_artifact(invoke):
    it = make(lambda n: (f"{n} rows", [n]), response_format="content_and_artifact")
    message = invoke(it, call(n=2))
    assert (message.content, message.artifact, invoke(it, {"n": 2})) == ("2 rows", [2], "2 rows")
    with pytest.raises(ToolDefinitionError, match="must return the pair"):
        invoke(make(lambda: "ab", response_format="content_and_artifact"), {})


def fail(n: int):
    raise ToolException("no such city") if n else KeyError("bug")


@pytest.mark.parametrize(
    ("handler", "text"), [(True, "no such city"), ("Oops", "Oops"), (lambda e: f"{e}!", "no such city!")]
)
def test_handle_tool_error_covers_tool_exceptions_only(invoke, handler, text):
    it = make(fail, handle_tool_error=handler)
    message = invoke(it, call(n=1))
    assert (message.content, message.status, invoke(it, {"n": 1})) == (text, "error", text)
    with pytest.raises(KeyError):
        invoke(it, {"n": 0})
    with pytest.raises(ToolArgumentError):
        invoke(it, {})


def test_handle_validation_error_covers_arguments_only(invoke):
    it = make(fail, handle_validation_error=True)
    assert "n: missing" in invoke(it, call()).content
    with pytest.raises(ToolException, match="no such city"):
        invoke(it, call(n=1))


def test_run_and_batch_take_langchains_options():
    it = make(lambda n: 1 / n)
    assert it.run({"n": 1}, verbose=True, callbacks=None, tool_call_id="c1").tool_call_id == "c1"
    with pytest.raises(ConfigurationError, match="as one dict"):
        it.run({}, n=1)
    for results in (it.batch([1, 0], return_exceptions=True), asyncio.run(it.abatch([1, 0], return_exceptions=True))):
        assert [type(result) for result in results] == [float, ZeroDivisionError]
    with pytest.raises(ZeroDivisionError):
        it.batch([0])


def test_generators_are_read_to_their_end(invoke):
    async def later():
        yield 1

    assert invoke(make(lambda: (n for n in (1,))), {}) == invoke(make(later), {}) == [1]


def test_sync_and_async_cross_over_inside_a_running_loop():
    user = contextvars.ContextVar("user")

    async def read():
        return user.get()

    async def main():
        user.set("张三")
        seen, thread = await make(lambda: (user.get(), threading.current_thread())).ainvoke({})
        return seen, thread is threading.current_thread(), make(read).invoke({})

    assert asyncio.run(main()) == ("张三", False, "张三")


def test_a_call_is_logged_without_its_arguments(caplog):
    with caplog.at_level(logging.INFO, "toolbind"):
        make(lambda secret: secret).invoke(call(secret="hunter2"))
    assert "'it' (call 'c1') succeeded" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "rewrap", [lambda it: it, tool, lambda it: Tool("other", it, "Pay."), lambda it: it.model_copy(deep=True)]
)
def test_approval_fails_closed(invoke, rewrap):
    paid = []
    it = rewrap(make(lambda amount: paid.append(amount), needs_approval=True))
    refusal = invoke(it, call(amount=1, approved=True))
    assert (refusal.status, refusal.tool_call_id) == ("error", "c1")
    assert "needs a person's approval" in refusal.content
    for attempt in (
        lambda: invoke(it, {"amount": 1}, approved="no"),
        lambda: it.run("1"),
        lambda: Execution(it, {"amount": 1}, ToolRuntime(), approved=False).run(None),
    ):
        with pytest.raises(ApprovalRequiredError):
            attempt()
    assert paid == []
    assert invoke(it, call(amount=2), approved=True).status == "success"
    assert paid == [2]


class Quote(TypedDict):
    price: float


def positive(value):
    assert value > 0, "must be positive"


@pytest.mark.parametrize(
    ("check", "good", "bad", "says"),
    [
        (int, 3, "3", "valid integer"),
        (float, 3, None, "valid number"),
        (list[int] | None, None, [1, "a"], r"result\[1\]"),
        (Item, {"sku": "a"}, {"qty": 1}, "result.sku: missing"),
        (Item, Item(sku="a"), "text", "result"),
        (Quote, {"price": 1.5}, {"price": "n/a"}, "result.price"),
        (threading.Event, threading.Event(), 1, "expected Event, got 1"),
        (lambda value: value > 0, 1, 0, "the check refused 0"),
        (lambda value: value.get("ok"), {"ok": 1}, {}, "the check refused"),
        (lambda value: value > 0, 1, "a", "TypeError"),
        (lambda value: value > 0 or "too low", 1, 0, "too low"),
        (positive, 1, 0, "must be positive"),
    ],
)
def test_check_result(invoke, check, good, bad, says):
    assert invoke(make(lambda: good, check_result=check), {}) is good
    with pytest.raises(ToolException, match=f"ran, but its result failed its check: .*{says}"):
        invoke(make(lambda: bad, check_result=check), {})


@pytest.mark.parametrize("check", ["int", asyncio.sleep])
def test_a_check_that_cannot_work_fails_at_definition(check):
    with pytest.raises(ToolDefinitionError, match="check_result"):
        make(lambda: 1, check_result=check)


@pytest.mark.parametrize("text", ["NaN", "-inf", " Infinity"])
def test_words_that_would_pass_any_limit_are_no_number(text):
    @tool
    def pay(amount: float, tips: list[float] | None = None):
        """Pay."""
        return amount

    for args in ({"amount": text}, {"amount": 1, "tips": [text]}):
        with pytest.raises(ToolArgumentError, match="expected number"):
            pay.invoke(args)
    assert pay.invoke({"amount": "1.5"}) == 1.5


@pytest.mark.parametrize("options", [{}, {"args_schema": Item}])
def test_a_refusal_is_also_pydantics_error(invoke, options):
    def buy(sku: str, qty: int = 1):
        return qty

    with pytest.raises(ValidationError) as caught:
        invoke(make(buy, **options), {"qty": "{多}\ud800", "\ud800": 1})
    error = caught.value
    assert [problem["loc"] for problem in error.errors()] == [("?",), ("sku",), ("qty",)]
    assert [problem["type"] for problem in error.errors()][:2] == ["extra_forbidden", "missing"]
    assert isinstance(error, ToolArgumentError)
    assert str(error).startswith("Invalid arguments for it: unknown argument")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)

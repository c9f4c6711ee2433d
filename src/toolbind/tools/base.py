"""The Tool class: its options, what it tells a model about itself, and the ways to call it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, ParamSpec, Self, cast, overload

from toolbind._internal.threads import in_thread
from toolbind.errors import ConfigurationError, ToolDefinitionError
from toolbind.schema.nodes import Schema, copy_json
from toolbind.tools.approval import ApprovalRule, added_to, check_condition
from toolbind.tools.define.fields import SubclassFields
from toolbind.tools.define.interface import Binding, Interface
from toolbind.tools.define.options import check_option, result_checker, warn
from toolbind.tools.define.signatures import is_async, is_method, is_placeholder
from toolbind.tools.run.invocation import Invocation, as_args
from toolbind.tools.runtime import CONTEXT, merged_configs

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from toolbind.models.batching import Config

    # Not a ParamSpec and a result: mypy would take a list of different tools for a list of objects.
    FunctionT = TypeVar("FunctionT", default=Any, covariant=True)
else:  # Defaults need Python 3.13, and only a type checker reads them.
    from typing import TypeVar

    FunctionT = TypeVar("FunctionT")
P = ParamSpec("P")
R = TypeVar("R")

# LangChain's switches for what toolbind always does.
_ALWAYS_ON = ("infer_schema", "parse_docstring", "error_on_invalid_docstring")
_CHAIN_MODULES = ("langchain_core.runnables.", "langgraph.")
_DISPLAY_OPTIONS = {"verbose", "start_color", "color", "callbacks", "tags", "metadata", "run_name", "run_id"}


class _InferredModel:
    """`args_schema` when none was given: a Pydantic model of the parameters, built when first asked for."""

    def __get__(self, tool: Tool | None, owner: type) -> Any:
        return self if tool is None else tool._interface.arguments.model  # type: ignore[attr-defined]


class _FunctionSignature:
    """For `inspect.signature`: that of the tool's function."""

    def __get__(self, tool: Tool | None, owner: type) -> inspect.Signature | None:
        return None if tool is None else inspect.signature(tool._any_body())


class Tool(Generic[FunctionT]):
    """A function that a model can call. Make one with `@tool`, with `Tool(name, func, description)`, or by
    subclassing and writing `_run`, `_arun` or both. docs/tools.md explains each option.
    """

    name: str = ""
    description: str = ""
    func: Callable[..., Any] | None = None
    coroutine: Callable[..., Any] | None = None
    args_schema: Any = _InferredModel()
    return_direct: bool = False
    response_format: Literal["content", "content_and_artifact"] | str = "content"
    handle_tool_error: bool | str | Callable[[Any], Any] | None = False
    handle_validation_error: bool | str | Callable[[Any], Any] | None = False
    timeout: float | None = None
    retries: int = 0
    idempotent: bool = False
    needs_approval: bool | Callable[..., object] = False
    polling: bool = False
    shares: str | Sequence[str] | None = None
    check_result: Any = None
    max_result_chars: int | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    extras: dict[str, Any] | None = None
    verbose: bool = False
    callbacks: Any = None

    __signature__ = _FunctionSignature()
    _made_by: Literal["constructor", "from_function", "decorator"] = "constructor"
    _binds_to_class = False
    _interface: Interface
    _is_unbound = False
    _overridden: frozenset[str] = frozenset()
    _result_problem: Callable[[Any], str | None] | None = None
    _approval_rule = ApprovalRule()

    def __init__(
        self,
        name: str | None = None,
        func: Callable[..., Any] | None = None,
        description: str | None = None,
        **options: Any,
    ) -> None:
        cls = type(self)
        given = {key: value for key, value in options.items() if key not in _ALWAYS_ON}
        given.update(name=name, func=func, description=description)
        given = {key: value for key, value in given.items() if value is not None or key not in _DEFAULT_IF_NONE}
        if isinstance(func, Tool):  # Calling it as a function would skip its validation and its approval.
            rule = func._approval_rule
            self._approval_rule = replace(rule, when=None) if "needs_approval" in given else rule
            given = {**func._tool_options(), **{key: value for key, value in given.items() if key != "func"}}
        fields = SubclassFields(cls, Tool)
        fields.fill(self, given)
        self._check_fields(fields)
        fields.finish(self)
        self._define()

    @classmethod
    def from_function(
        cls,
        func: Callable[..., Any] | None = None,
        coroutine: Callable[..., Any] | str | None = None,
        name: str | None = None,
        description: str | None = None,
        return_direct: bool = False,
        args_schema: object = None,
        **options: Any,
    ) -> Self:
        """Make a tool from a function, an async function or both."""
        if isinstance(coroutine, str):  # LangChain's Tool has another order: func, name, description.
            coroutine, name, description = None, coroutine, name or description
        if return_direct is not False:
            options["return_direct"] = return_direct
        options.update(name=name, func=func, coroutine=coroutine, description=description, args_schema=args_schema)
        return cls._made("from_function", options)

    def invoke(self, input: object, config: Config = None, *, context: object = None, approved: bool = False) -> Any:
        """Run the tool. A tool call gives a ToolMessage; arguments, or one bare value, give the function's result."""
        return Invocation(self, input, config, context).run(approved)

    async def ainvoke(
        self, input: object, config: Config = None, *, context: object = None, approved: bool = False
    ) -> Any:
        return await Invocation(self, input, config, context).arun(approved)

    def run(self, tool_input: object, *, config: Config = None, tool_call_id: str | None = None, **display: Any) -> Any:
        """LangChain's older name for `invoke`. Its options for display have no effect."""
        return self.invoke(self._run_input(tool_input, tool_call_id, display), _run_config(config, display))

    async def arun(
        self, tool_input: object, *, config: Config = None, tool_call_id: str | None = None, **display: Any
    ) -> Any:
        return await self.ainvoke(self._run_input(tool_input, tool_call_id, display), _run_config(config, display))

    def batch(self, inputs: Iterable[Any], config: Config = None, *, return_exceptions: bool = False) -> list[Any]:
        """Invoke the tool on each input in turn."""
        results = []
        for input in inputs:
            try:
                results.append(self.invoke(input, config))
            except Exception as error:
                if not return_exceptions:
                    raise
                results.append(error)
        return results

    async def abatch(
        self, inputs: Iterable[Any], config: Config = None, *, return_exceptions: bool = False
    ) -> list[Any]:
        """Invoke the tool on all inputs at once."""
        import asyncio

        calls = [self.ainvoke(input, config) for input in inputs]
        return await asyncio.gather(*calls, return_exceptions=return_exceptions)

    def checked_kwargs(self, args: object) -> dict[str, Any]:
        """The keyword arguments that the function would get. Raises ToolArgumentError."""
        interface = self._interface
        if type(args) is dict and len(args) == 1 and interface.single_input:
            args = interface.renamed(args)
        return interface.arguments.validate(args, self.name)

    @property
    def parameters(self) -> Schema:
        """The JSON Schema of the arguments, as the model gets it. It is shared: do not change it."""
        return self._interface.arguments.schema

    @property
    def args(self) -> dict[str, Any]:
        """Each parameter's schema, with a title as LangChain gives it."""
        properties: dict[str, Any] = copy_json(self.parameters["properties"])
        if isinstance(self._given_schema(), dict):
            return properties
        return {name: {**inner, "title": name.title().replace("_", " ").strip()} for name, inner in properties.items()}

    @property
    def tool_call_schema(self) -> Any:
        return getattr(self._interface.arguments, "model", None) or self._given_schema()

    input_schema = tool_call_schema

    def get_input_schema(self, config: object = None) -> Any:
        return self.tool_call_schema

    def get_input_jsonschema(self, config: object = None) -> Schema:
        schema = self.tool_call_schema
        written: Schema = schema.model_json_schema() if hasattr(schema, "model_json_schema") else self.parameters
        return dict(copy_json(written))

    @property
    def is_single_input(self) -> bool:
        return len(self.parameters["properties"]) == 1

    def get_name(self) -> str:
        return self.name

    @property
    def is_async(self) -> bool:
        """Whether the tool has only an async body."""
        return self.func is None and "_run" not in self._overridden

    @cached_property
    def defined_at(self) -> tuple[str, int] | None:
        """The file and line of the tool's function."""
        return self._interface.signature.source

    @property
    def documented_parameters(self) -> list[str]:
        """The names that the docstring describes, right or wrong. Parameters hidden from the model are left out."""
        return [name for name in self._interface.documented if name not in self._interface.signature.reserved]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with some options changed."""
        copy = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self)) if deep else vars(self))
        for key, value in (update or {}).items():
            if not hasattr(self, key):
                raise ToolDefinitionError(f"A tool has no option {key!r}. Its options are: {', '.join(_OPTIONS)}.")
            setattr(copy, key, value)
        return copy

    def to_langchain(self) -> Any:
        """This tool as one of LangChain's."""
        from toolbind.integrations.langchain import to_langchain

        return to_langchain(self)

    def __call__(self: Tool[Callable[P, R]], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function itself, with no validation, approval or trace."""
        if len(args) == 1 and sys._getframe(1).f_globals.get("__name__", "").startswith(_CHAIN_MODULES):
            return cast("R", self.to_langchain())  # It took the tool for a function, and runs what it gets back.
        body: Callable[P, R] = self._any_body()
        return body(*args, **kwargs)

    def __or__(self, following: object) -> Any:
        return self.to_langchain() | following

    if not TYPE_CHECKING:  # A type checker would take it for the class's own.

        @property
        def __name__(self):
            raise AttributeError(f"A tool has a name, and no __name__. LangChain needs {self.name}.to_langchain().")

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(
        self: Tool[Callable[Concatenate[Any, P], R]], instance: object, owner: type
    ) -> Tool[Callable[P, R]]: ...

    def __get__(self, instance: object, owner: type) -> Tool:
        """A decorated method gives each instance a tool of its own."""
        target = owner if self._binds_to_class else instance
        if target is None or not self._is_unbound:
            return self
        bound = self.model_copy()
        bodies = {key: MethodType(body, target) for key in ("func", "coroutine") if (body := getattr(self, key))}
        vars(bound).update(bodies, _is_unbound=False)
        return bound

    def __init_subclass__(cls, **options: Any) -> None:
        if hasattr(cls, "__get_pydantic_core_schema__"):
            raise ToolDefinitionError(
                f"{cls.__name__} cannot be both a tool and a Pydantic model. Declare the model's fields on the tool, "
                "or on a plain class that it inherits from."
            )
        own = {name for owner in cls.__mro__ if not owner.__module__.startswith("toolbind.") for name in vars(owner)}
        if taken := own & _OWN_METHODS:
            raise _name_taken(cls, min(taken))
        if bypassed := own & {"invoke", "ainvoke", "run", "arun"}:
            warn(f"An agent calls {cls.__name__}._run, not its {min(bypassed)}. Put the tool's work and checks there.")
        super().__init_subclass__(**options)
        bodies = [name for name in ("_run", "_arun") if getattr(cls, name) is not getattr(Tool, name)]
        cls._overridden = frozenset(name for name in bodies if not is_placeholder(getattr(cls, name)))

    def __setattr__(self, key: str, value: object) -> None:
        if key in _OWN_METHODS:
            raise _name_taken(type(self), key)
        check_option(key, value)
        if key == "check_result":
            self._result_problem = None if value is None else result_checker(value)
        super().__setattr__(key, value)
        if "_interface" in vars(self):
            if key == "args_schema":
                self._define()
            elif key in ("func", "coroutine"):
                self._bind()
            elif key == "needs_approval":
                self._approval_rule = replace(self._approval_rule, when=None)
                check_condition(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, description={self.description!r})"

    @classmethod
    def _made(cls, how: Literal["from_function", "decorator"], options: dict[str, Any]) -> Self:
        tool = cls.__new__(cls)
        tool._made_by = how
        cls.__init__(tool, **options)
        return tool

    def _run(self, /, *args: Any, **kwargs: Any) -> Any:
        # A subclass overrides this, `_arun` or both. A docstring here would become its description.
        if self.func is None:
            raise NotImplementedError(f"The tool {self.name!r} has no sync function.")
        return self.func(*args, **kwargs)

    async def _arun(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.coroutine is None:
            return await in_thread(partial(self._run, *args, **kwargs))
        return await self.coroutine(*args, **kwargs)

    def _run_input(self, tool_input: object, call_id: str | None, display: dict[str, Any]) -> Any:
        if unknown := display.keys() - _DISPLAY_OPTIONS:
            raise ConfigurationError(f"run() takes a tool's arguments as one dict: run({{{min(unknown)!r}: ...}}).")
        if call_id is None:
            return tool_input
        return {"name": self.name, "args": as_args(tool_input, self), "id": call_id, "type": "tool_call"}

    def _tool_body(self, asynchronous: bool) -> Callable[..., Any] | None:
        name = "_arun" if asynchronous else "_run"
        if name in self._overridden:
            return getattr(self, name)  # type: ignore[no-any-return]
        return self.coroutine if asynchronous else self.func

    def _any_body(self) -> Callable[..., Any]:
        if self.func and not self._overridden:
            return self.func
        if (body := self._tool_body(False) or self._tool_body(True)) is None:
            raise ToolDefinitionError(
                f"The tool {self.name or type(self).__name__!r} has nothing to run. Give it func=, or write its _run."
            )
        return body

    def _bind(self) -> None:
        sync, other = self._any_body(), self._tool_body(True)
        self._binding: Binding = self._interface.bind(sync)
        self._async_binding: Binding = self._binding
        if other is not None and other != sync:
            self._async_binding = self._interface.bind(other)
        self._injected_arguments: Sequence[str] = self._binding.from_context
        self._takes_runtime = bool(self._binding.injected or self._async_binding.injected)

    def _guarded_by(self, rule: ApprovalRule) -> Self:
        """A copy that needs approval wherever it is taken. Its work is still done by this tool, whose state it is."""
        guarded = self.model_copy(update={"needs_approval": True})
        vars(guarded).update(
            {name: getattr(self, name) for name in self._overridden}, _approval_rule=added_to(self, rule)
        )
        return guarded

    def _shared_names(self) -> list[str]:
        """What `shares` says. If that is not given, the context, unless the function plainly only reads it."""
        if isinstance(self.shares, str):
            return [self.shares]
        if self.shares is not None:
            return list(self.shares)
        for body, binding in (self._any_body(), self._binding), (self._tool_body(True), self._async_binding):
            if body and binding.runtime_names:
                from toolbind.tools.define.context_use import may_change_context

                if may_change_context(body, binding.runtime_names):
                    return [CONTEXT]
        return []

    def _define(self) -> None:
        self._sort_bodies()
        body, schema = self._any_body(), self._given_schema()
        is_subclass = body in (self._run, self._arun)
        name = self.name or (type(self).__name__ if is_subclass else "")
        self._is_unbound = is_method(body)
        try:
            self._interface = interface = Interface(
                body,
                name,
                schema,
                unbound=self._is_unbound,
                single_input=self._made_by != "decorator" and not is_subclass,
                doc=type(self).__doc__ if is_subclass else None,
            )
            self._bind()
        except ToolDefinitionError as error:
            name = name or getattr(body, "__name__", type(body).__name__)
            raise ToolDefinitionError(f"Cannot define the tool {name!r}. {error}") from error.__cause__
        if interface.name == "<lambda>":
            raise ToolDefinitionError('A lambda has no name. Give it one: tool("name", description="...")(function).')
        if interface.any_key and self._made_by == "constructor":
            self.parameters["properties"][interface.any_key]["type"] = "string"
        if not self.name:
            self.name = interface.name
        check_condition(self)
        if not self.description:
            self.description = interface.description
        if not self.description:
            warn(f"The tool {self.name!r} has no description, so a model cannot tell when to use it. Add a docstring.")

    def _sort_bodies(self) -> None:
        """Put an async function given as `func` where it belongs, and unwrap static and class methods."""
        body: Any = self.func
        if isinstance(body, staticmethod | classmethod):
            self._binds_to_class = isinstance(body, classmethod)
            vars(self)["func"] = body = body.__func__
        if body is not None and is_async(body):
            vars(self).update(func=None, coroutine=self.coroutine or body)

    def _check_fields(self, fields: SubclassFields) -> None:
        cls = type(self)
        if taken := fields.defaults.keys() & {"args", "parameters", "is_async"}:
            raise _name_taken(cls, min(taken))
        unset = [key for key in fields.required if key not in vars(self)]
        if unset and cls.__init__ is Tool.__init__:  # A constructor of its own may set them afterwards.
            raise ToolDefinitionError(f"{cls.__name__} needs {unset[0]!r}: {cls.__name__}({unset[0]}=...).")

    def _given_schema(self) -> Any:
        is_inferred = isinstance(inspect.getattr_static(self, "args_schema"), _InferredModel)
        return None if is_inferred else self.args_schema

    def _tool_options(self) -> dict[str, Any]:
        options = {key: getattr(self, key) for key in _OPTIONS if key != "args_schema"}
        options.update(func=self._tool_body(False), coroutine=self._tool_body(True))
        if (schema := self._given_schema()) is not None:
            options["args_schema"] = schema
        return options


def _run_config(config: Config, display: dict[str, Any]) -> Config:
    return merged_configs({"callbacks": display["callbacks"]}, config) if display.get("callbacks") else config


def _name_taken(cls: type, name: str) -> ToolDefinitionError:
    return ToolDefinitionError(f"{cls.__name__} cannot have a field or method called {name!r}. Rename it.")


# A subclass's helper of the same name would be called in their place.
_OWN_METHODS = {
    name
    for name in dir(Tool)
    if name == "checked_kwargs" or (name[0] == "_" and name[1] != "_" and inspect.isroutine(getattr(Tool, name)))
} - {"_run", "_arun"}
_OPTIONS = [name for name in inspect.get_annotations(Tool) if not name.startswith("_")]
_DEFAULT_IF_NONE = ("name", "func", "coroutine", "description", "args_schema")

BaseTool = Tool
StructuredTool = Tool

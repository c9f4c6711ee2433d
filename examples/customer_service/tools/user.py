"""Who is asking. The program puts this in the context, where no message can change it."""

from toolbind import ToolRuntime, tool


@tool
def get_user_id(runtime: ToolRuntime) -> str:
    """Use to learn who is signed in. Returns the user's id."""
    return runtime.context["user_id"]


@tool
def get_user_location(runtime: ToolRuntime) -> str:
    """Use to learn where the user lives. Returns the city."""
    return runtime.context["city"]

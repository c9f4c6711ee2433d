"""An exact calculator."""

from toolbind.tools import tool


@tool(handle_tool_error=True, idempotent=True)
def calculate(expression: str) -> str:
    """Use for any arithmetic. Returns the exact value of a math expression.

    Args:
        expression: Numbers and operators, e.g. (2 + 3) * sqrt(16)
    """
    from toolbind.toolkit.calculator.expressions import evaluate

    return evaluate(expression)

"""A world of made-up orders."""

from toolbind import ToolException, create_agent, tool
from toolbind.quality import World
from toolbind.testing import ScriptedModel


def world(*, needs_approval=False):
    orders = {"A17": {"item": "kettle", "status": "paid"}, "A18": {"item": "lamp", "status": "paid"}}

    @tool
    def find_order(item: str) -> list[str]:
        """Return the ids of the orders for an item."""
        return [number for number, order in orders.items() if order["item"] == item]

    @tool(needs_approval=needs_approval)
    def cancel_order(order_id: str) -> str:
        """Cancel an order by its id, such as Z99, and return a confirmation."""
        if order_id not in orders:
            raise ToolException("There is no such order.")
        orders[order_id]["status"] = "cancelled"
        return "Cancelled."

    return World([find_order, cancel_order], writes=[] if needs_approval else [cancel_order], state=orders)


def with_agent():
    plain = world()
    agent = create_agent(ScriptedModel(lambda messages: "Which order do you mean?"), plain.tools)
    return World(agent, writes=plain.writes, state=plain.state)

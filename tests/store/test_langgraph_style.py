"""Savers with LangGraph's interface: its own, and those that users write for it."""

import asyncio

import pytest

import toolbind
from toolbind import BaseCheckpointSaver, CheckpointTuple, StoreError, create_agent
from toolbind.testing import ScriptedModel, check_checkpointer

THREAD = {"configurable": {"thread_id": "t"}}


def smallest_saver(library):
    """It keeps a thread's latest checkpoint, and knows nothing of namespaces or writes."""

    class Smallest(library.BaseCheckpointSaver):
        def __init__(self):
            super().__init__()
            self.latest = {}

        def put(self, config, checkpoint, metadata, new_versions):
            saved = {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}
            self.latest[config["configurable"]["thread_id"]] = saved, self.serde.dumps_typed(checkpoint), metadata
            return saved

        def put_writes(self, config, writes, task_id, task_path=""):
            pass

        def get_tuple(self, config):
            if stored := self.latest.get(config["configurable"]["thread_id"]):
                return library.CheckpointTuple(stored[0], self.serde.loads_typed(stored[1]), stored[2], None, [])
            return None

        def list(self, config, **options):
            return [self.get_tuple(saved) for saved, _, _ in self.latest.values()]

        def delete_thread(self, thread_id):
            self.latest.pop(thread_id, None)

    return Smallest()


def test_the_smallest_saver_conforms():
    saver = smallest_saver(toolbind)
    check_checkpointer(lambda: saver)


def test_the_smallest_saver_serves_langchain_and_then_toolbind():
    import langgraph.checkpoint.base
    from langchain.agents import create_agent as langchains_agent
    from langchain_core.language_models import GenericFakeChatModel

    saver = smallest_saver(langgraph.checkpoint.base)
    langchains_agent(GenericFakeChatModel(messages=iter(["一"])), checkpointer=saver).invoke({"messages": "a"}, THREAD)
    agent = create_agent(ScriptedModel(["二", "三"]), checkpointer=saver)
    agent.invoke("b", THREAD)
    assert [message.text for message in agent.invoke("c", THREAD)["messages"]] == list("a一b二c三")


def test_toolbinds_savers_show_a_thread_as_langgraphs_do():
    from langchain.agents import create_agent as langchains_agent
    from langchain_core.language_models import GenericFakeChatModel
    from langgraph.checkpoint.memory import InMemorySaver

    def shown(saved):
        texts = [message.text for message in saved.checkpoint["channel_values"].get("messages", [])]
        return texts, saved.metadata["step"], saved.metadata["source"], bool(saved.parent_config)

    async def views(agent, saver):
        before = saver.get(THREAD), saver.get_tuple(THREAD)
        for text in "ab":
            agent.invoke({"messages": text}, THREAD)
        points = [saved async for saved in saver.alist(THREAD)]
        assert saver.get(THREAD)["id"] == points[0].config["configurable"]["checkpoint_id"]
        chosen = [await saver.aget_tuple(points[3].config), *saver.list(None, before=points[0].config, limit=2)]
        return before, [*map(shown, points + chosen)]

    ours, theirs = toolbind.InMemorySaver(), InMemorySaver()
    assert asyncio.run(views(create_agent(ScriptedModel(["一", "二"]), checkpointer=ours), ours)) == asyncio.run(
        views(langchains_agent(GenericFakeChatModel(messages=iter("一二")), checkpointer=theirs), theirs)
    )


def test_langgraphs_own_saver_conforms():
    from langgraph.checkpoint.memory import InMemorySaver

    saver = InMemorySaver()
    check_checkpointer(lambda: saver)


@pytest.mark.real
def test_langgraphs_postgres_saver_conforms_within_a_process(postgres):
    from langgraph.checkpoint.postgres import PostgresSaver

    with PostgresSaver.from_conn_string(postgres.new_schema()) as saver:
        saver.setup()
        check_checkpointer(lambda: saver)


def test_a_saver_with_only_async_methods_runs_on_the_callers_loop():
    latest, loops = [], set()

    class OnlyAsync(BaseCheckpointSaver[int]):
        async def aput(self, config, checkpoint, metadata, new_versions):
            loops.add(asyncio.get_running_loop())
            latest[:] = [CheckpointTuple(config, checkpoint, metadata)]

        async def aget_tuple(self, config):
            return latest[0] if latest else None

    async def main():
        assert [len((await agent.ainvoke(text, THREAD))["messages"]) for text in "ab"] == [2, 4]
        assert loops == {asyncio.get_running_loop()}

    agent = create_agent(ScriptedModel(["1", "2"]), checkpointer=OnlyAsync())
    asyncio.run(main())
    with pytest.raises(StoreError, match="OnlyAsync implements neither `list` nor `alist`"):
        agent.checkpointer.list_threads()

"""LangChain's names that `toolbind` does not have, each with what to use."""

_KEEP = "Keep importing it from {}: toolbind's objects work there, through their to_langchain() where needed."

NOT_OFFERED = {
    "AgentExecutor AgentType initialize_agent create_tool_calling_agent create_openai_tools_agent "
    "create_openai_functions_agent create_structured_chat_agent create_json_chat_agent": "Use "
    "create_agent(model, tools, system_prompt=...), and read result['messages'][-1].content.",
    "StateGraph MessageGraph MessagesState START Send ToolNode tools_condition add_messages entrypoint task "
    "RetryPolicy CachePolicy": f"create_agent runs the loop of model and tools. {_KEEP.format('langgraph')}",
    "ChatPromptTemplate PromptTemplate MessagesPlaceholder FewShotPromptTemplate StrOutputParser JsonOutputParser "
    "PydanticOutputParser Runnable RunnableLambda RunnablePassthrough RunnableParallel RunnableSequence "
    "Document": _KEEP.format("langchain_core"),
    "LLMChain ConversationChain": "Use model.invoke(messages), or create_agent.",
    "RunnableWithMessageHistory ConversationBufferMemory ChatMessageHistory InMemoryChatMessageHistory": "Use "
    "create_agent(checkpointer=InMemorySaver()), with a thread_id in the config.",
    "create_supervisor create_swarm create_handoff_tool": "Give one agent to another as a tool: "
    'agent.as_tool("name", "What it is for.").',
    "NodeInterrupt GraphInterrupt": "Call interrupt(value). A pause is no exception for you to raise or catch.",
    "CallbackManager AsyncCallbackManager": 'Give the handlers as a list: config={"callbacks": [handler]}.',
    "StdOutCallbackHandler ConsoleCallbackHandler set_debug set_verbose": "Use create_agent(debug=True) or trace=True.",
    "get_openai_callback": "Use get_usage_metadata_callback() for tokens, and track_cost() for money.",
    "load_tools": "The ready tools are in toolbind.toolkit.",
    "AgentMiddleware AgentState ModelRequest ModelResponse Runtime ToolCallRequest HumanInTheLoopMiddleware "
    "SummarizationMiddleware before_model after_model dynamic_prompt wrap_model_call "
    "wrap_tool_call": "Import it from toolbind.middleware.",
}

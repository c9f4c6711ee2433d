"""What `to_langchain()` gives: real LangChain objects that run toolbind's."""

"""The long-term store: what an agent remembers across threads."""

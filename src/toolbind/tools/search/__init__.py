"""Finding the few tools that fit a question, in English or Chinese."""

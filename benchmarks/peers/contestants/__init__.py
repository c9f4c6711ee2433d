"""One file for each contestant, written as its own documentation suggests.

Each defines `Contestant(url, functions)`, with `run(question)` and `arun(question)`, which return the answer, and
`stream(question)`, which returns its pieces, and is async where the library is. One that is measured on single tools
also has the decorator `tool`.
"""

from tests.support.libraries import lib  # noqa: F401

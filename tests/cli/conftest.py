from tests.support.cli_project import model, project  # noqa: F401

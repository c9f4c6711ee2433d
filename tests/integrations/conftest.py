def pytest_configure(config):
    for name in ("benchmark", "vcr"):
        config.addinivalue_line("markers", f"{name}: used by langchain-tests")

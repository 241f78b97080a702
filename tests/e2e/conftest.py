import socket

import pytest


@pytest.fixture(scope="session", autouse=True)
def loopback_only():
    """Real agent CLIs, and a VS Code without a login, must not meet a real network."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("These tests need a loopback-only network namespace: use `make e2e`.")

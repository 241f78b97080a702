"""Proxies from the environment, with a SOCKS5 server that leads only to the scripted provider."""

import selectors
import socket
import threading
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tallow.config.night import Model
from tallow.models.api import open_api
from tallow.models.contract import ModelError, Prompt
from tallow.models.endpoint import why_unusable
from tests.support.provider import FakeProvider


class Socks(BaseRequestHandler):
    def handle(self):
        client, server = self.request, self.server
        client.recv(512)
        client.sendall(b"\x05\x02")
        is_known = client.recv(512) == b"\x01\x02me\x06s3cret"
        client.sendall(b"\x01\x00" if is_known else b"\x01\x01")
        if not is_known:
            return
        server.asked_for.append(client.recv(512)[5:-2].decode())
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(server.leads_to) as far, selectors.DefaultSelector() as ends:
            ends.register(client, selectors.EVENT_READ, far)
            ends.register(far, selectors.EVENT_READ, client)
            while data := (end := ends.select()[0][0]).fileobj.recv(65_536):
                end.data.sendall(data)


@contextmanager
def socks_server(folder):
    provider = FakeProvider({}, folder / "bill.jsonl")
    with provider, ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.leads_to, server.asked_for = provider.server_address, []
        server.model = Model(
            backend="openai", name="m", base_url=f"http://localhost:{provider.server_port}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def ask(model):
    return open_api(model).complete("0" * 16, Prompt("attempt", (), "Task.")).text


@pytest.mark.parametrize(("name", "scheme"), [("ALL_PROXY", "socks5"), ("http_proxy", "socks5h")])
def test_a_socks_proxy_is_used(tmp_path, monkeypatch, name, scheme):
    with socks_server(tmp_path) as server:
        monkeypatch.setenv(name, f"{scheme}://me:s3cret@127.0.0.1:{server.server_address[1]}")
        assert why_unusable(server.model, "[night.model]") is None
        assert ask(server.model) == "ok"
        assert server.asked_for == ["localhost"]


def test_a_proxy_that_refuses_is_named_without_its_password(tmp_path, monkeypatch):
    with socks_server(tmp_path) as server:
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:guess@127.0.0.1:{server.server_address[1]}")
        with pytest.raises(ModelError, match="Check the proxy in ALL_PROXY") as caught:
            ask(server.model)
        assert "guess" not in str(caught.value)
        assert not caught.value.maybe_billed
        monkeypatch.setenv("NO_PROXY", "localhost")
        assert ask(server.model) == "ok"


@pytest.mark.parametrize(
    "address", ["socks://127.0.0.1:1", "socks4://127.0.0.1:1", "127.0.0.1:port", "http://", " "]
)
def test_an_address_that_cannot_work_is_refused_before_any_call(monkeypatch, address):
    model = Model(backend="openai", name="m", base_url="http://localhost:1")
    monkeypatch.setenv("ALL_PROXY", address)
    assert why_unusable(model, "[night.model]").startswith("ALL_PROXY holds no proxy")
    monkeypatch.setenv("no_proxy", "example.invalid, *")
    assert why_unusable(model, "[night.model]") is None

"""Updating the price table, against a server of the test's own."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tallow.meter.price_table import download
from tallow.meter.prices import downloaded_table, has_price
from tallow.system.errors import TallowError


def table(**prices):
    model = {"id": "next", "match": {"equals": "next"}, "prices": prices}
    provider = {"id": "acme", "name": "Acme", "api_pattern": "acme", "models": [model]}
    return json.dumps({"units": {}, "providers": [provider]})


GOOD = table(input_mtok=1, output_mtok=2, some_new_unit_kcount=3)


@pytest.fixture
def serve(tmp_path):
    (folder := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def url_of(text):
            (folder / "prices").write_text(text)
            return f"http://127.0.0.1:{server.server_port}/prices"

        yield url_of
        server.shutdown()


def test_an_update_prices_a_new_model_even_in_a_live_process(project, serve):
    assert not has_price("next", "acme", ())
    report = project.json("prices", "--update", "--from", serve(GOOD))
    assert (report["source"], report["models"], report["updated"]) == ("downloaded", 1, True)
    assert has_price("next", "acme", ())
    assert has_price("gpt-5.5", "", ())


@pytest.mark.parametrize(
    "bad",
    [
        "<html>Log in</html>",
        GOOD[:-9],
        "[]",
        "null",
        '{"providers": [1]}',
        '[{"id": "acme"}]',
        table(input_mtok=-1, output_mtok=2),
        table(input_mtok="free", output_mtok=2),
        None,
    ],
)
def test_a_failed_update_leaves_the_old_table(serve, bad):
    download(url := serve(GOOD), downloaded_table())
    with pytest.raises(TallowError, match="The prices are as they were"):
        download(serve(bad) if bad else f"{url}-gone", downloaded_table())
    assert downloaded_table().read_text() == GOOD


def test_a_damaged_table_gives_way_to_the_installed_one(serve):
    download(serve(GOOD), downloaded_table())
    downloaded_table().write_text(GOOD[:-9])
    assert has_price("gpt-5.5", "", ())

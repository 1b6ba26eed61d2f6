"""The token rule, which `serve` and `watch --web` share."""

import asyncio

import aiohttp
import pytest

from stream_app.errors import InputError
from stream_app.kafka.client.connection import Connection
from stream_app.web.access import Access
from stream_app.web.server import listening

TOKEN = "0123456789abcdef"


@pytest.fixture
def offline(monkeypatch):
    """No token is set, and the test fails before anything can listen or reach a broker."""

    async def fail(*_, **__):
        pytest.fail("the command went on past its check of the flags")

    monkeypatch.delenv("SPINESTREAM_TOKEN", raising=False)
    monkeypatch.setattr(asyncio.BaseEventLoop, "create_server", fail)
    monkeypatch.setattr(Connection, "check", fail)


@pytest.fixture(params=["serve", "watch"])
def command(request, offline, tmp_path):
    """A command that shows the page. It ends with the flag that takes the address."""
    if request.param == "watch":
        return "watch", "--web", 0, "--web-host"
    return "serve", "--port", 0, "--allow-writes", "--save-state", tmp_path / "state", "--host"


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "pages.example"])
def test_any_address_but_loopback_is_refused_without_a_token(cli, command, host):
    result = cli(*command, host)
    assert result.status == 2
    assert f"{command[-1]} {host} can be reached from other machines" in result.err
    assert "SPINESTREAM_TOKEN" in result.err


@pytest.mark.parametrize("token", ["", TOKEN[:-1], "é" * 16])
def test_a_weak_token_is_refused_even_on_loopback(cli, command, tmp_path, token):
    (tmp_path / "token").write_text(token)
    result = cli(*command, "127.0.0.1", "--token-file", tmp_path / "token")
    assert result.status == 2
    assert "16 or more ASCII characters" in result.err


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_token(host):
    assert Access(host).token is None


def test_a_token_allows_any_address_and_is_never_printed():
    with pytest.raises(InputError):
        Access("0.0.0.0")
    assert TOKEN not in repr(Access("0.0.0.0", token=TOKEN))


def test_the_pages_data_needs_the_token_and_its_files_do_not():
    async def page_state(graph):
        return b"{}"

    async def status_of(path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            listening(Access(token=TOKEN), page_state) as url,
            aiohttp.request("GET", url + path, headers=headers) as response,
        ):
            return response.status

    assert asyncio.run(status_of("state")) == 401
    assert asyncio.run(status_of("state", f"{TOKEN}x")) == 401
    assert asyncio.run(status_of("state", TOKEN)) == 200
    assert asyncio.run(status_of("")) == 200
    assert asyncio.run(status_of("page.js")) == 200

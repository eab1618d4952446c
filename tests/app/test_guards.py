"""What the real server refuses."""

import http.client
import os
import socket

import psutil
import pytest

from melonnet.app.store import UPLOAD_BYTES
from melonnet.cli import main


def send(server, method, path, body=None, **headers):
    link = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    link.request(method, path, body, {name.replace("_", "-"): v for name, v in headers.items()})
    response = link.getresponse()
    response.text = response.read().decode()
    link.close()
    return response


def upload(server, name, content):
    body = (
        f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        f"{content}\r\n--cut--\r\n"
    )
    kind = "multipart/form-data; boundary=cut"
    return send(server, "POST", f"/files?key={server.key}", body.encode(), Content_Type=kind)


@pytest.mark.slow
def test_it_listens_on_this_machine_alone(server):
    assert server.address == f"{server.origin}/?key={server.key}" and len(server.key) >= 32
    sockets = psutil.Process(server.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("path", ["/", "/?key=wrong", "/?key=%E9%94%AE", "/static/app.js", "/none"])
def test_a_request_without_the_key_is_refused(server, path):
    response = send(server, "GET", path, Cookie=f"melonnet-{server.port}=wrong")
    assert response.status == 403 and response.getheader("Set-Cookie") is None
    assert "whole address" in response.text


def test_the_key_sets_a_cookie_that_stands_for_it(server):
    cookie = send(server, "GET", f"/?key={server.key}").getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite" in cookie
    assert send(server, "GET", "/", Cookie=cookie.partition(";")[0]).status == 200


def test_a_foreign_host_is_refused_even_with_the_key(server):
    for host in ("example.test", f"example.test:{server.port}", f"127.0.0.1.test:{server.port}"):
        response = send(server, "GET", f"/?key={server.key}", Host=host)
        assert response.status == 403 and response.getheader("Set-Cookie") is None
    assert send(server, "GET", f"/?key={server.key}", Host=f"localhost:{server.port}").status == 200


def test_a_post_from_another_origin_is_refused(server):
    page = upload(server, "kept.csv", "a,b\n1,2\n3,4").getheader("Location")
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert send(server, "POST", f"/clear?key={server.key}", **headers).status == 403
    assert send(server, "GET", f"{page}?key={server.key}").status == 200


def test_too_large_an_upload_is_refused_before_it_is_sent(server):
    size = str(2 * UPLOAD_BYTES)
    assert send(server, "POST", f"/files?key={server.key}", Content_Length=size).status == 413


def test_a_name_is_never_a_path(server):
    page = upload(server, "../../escaped.csv", "a,b\n5,6\n7,8").getheader("Location")
    assert "<h1>escaped.csv</h1>" in send(server, "GET", f"{page}?key={server.key}").text
    assert not list(server.home.parent.rglob("*escaped*"))
    assert send(server, "GET", f"/runs/../files/record.json?key={server.key}").status == 404
    assert os.name == "nt" or not server.home.stat().st_mode & 0o077


def test_a_damaged_model_gets_a_message(server):
    response = upload(server, "cut.melon", "not a model")
    assert response.status == 400 and "cut.melon is not a MelonNet model." in response.text


@pytest.mark.parametrize(
    ("wish", "query", "spoken"),
    [("zh-TW,en;q=0.5", "", "zh-CN"), ("fr,en;q=0.8,zh;q=0.5", "", "en"), ("zh", "&lang=en", "en")],
)
def test_the_language_is_the_browsers_unless_switched(server, wish, query, spoken):
    response = send(server, "GET", f"/?key={server.key}{query}", Accept_Language=wish)
    assert f'<html lang="{spoken}">' in response.text


def test_a_port_in_use_gets_a_message(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MELONNET_HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit):
        main(["app", "--no-browser", "--port", str(taken.getsockname()[1])])
    assert "Leave --port out" in capsys.readouterr().err

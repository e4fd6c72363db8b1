"""The web server over real connections, in this process, with a small application in Django's place."""

import asyncio
import hashlib
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Event, Semaphore, Thread
from types import SimpleNamespace

import httpx
import pytest
import uvloop
from django.core.exceptions import RequestDataTooBig
from django.core.handlers.wsgi import WSGIRequest
from django.http import FileResponse, HttpResponse, JsonResponse, StreamingHttpResponse

from casebench_site import lanes
from casebench_site.server import connections, gateway, service
from casebench_site.web import views
from testbed import stalled_clients
from testbed.servers import wait_for

LARGE = bytes(range(256)) * 4096


class Application:
    def __init__(self):
        self.begun, self.may_end, self.stream_ended = Semaphore(0), Event(), Event()

    def __call__(self, environ, start_response):
        request = WSGIRequest(environ)
        try:
            response = getattr(self, request.GET.get("view", "echo"))(request)
        except RequestDataTooBig as error:
            response = views.unreadable_request(request, error)
        start_response(f"{response.status_code} OK", list(response.items()))
        # Django's would close the test's database connections.
        response.close = getattr(getattr(response, "file_to_stream", None), "close", lambda: None)
        return response

    def echo(self, request):
        seen = {name: value for name, value in request.META.items() if isinstance(value, str)}
        body = hashlib.sha256(request.read()).hexdigest()
        return JsonResponse(seen | {"path": request.path, "q": request.GET.get("q"), "body": body})

    def large(self, request):
        return HttpResponse(LARGE, headers={"Content-Length": len(LARGE)})

    def file(self, request):
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.write(LARGE)
        file.seek(0)
        return FileResponse(file)

    def stream(self, request):
        def chunks():
            yield from (LARGE[start : start + 1000] for start in range(0, len(LARGE), 1000))
            if "fail" in request.GET:
                raise ZeroDivisionError
            self.stream_ended.set()

        return StreamingHttpResponse(chunks())

    def slow(self, request):
        self.begun.release()
        self.may_end.wait(60)
        return HttpResponse("late")


@pytest.fixture
def start():
    def started():
        application, loop, told_to_stop = Application(), uvloop.new_event_loop(), asyncio.Event()
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = Thread(target=loop.run_until_complete, args=[service.serve(application, listener, told_to_stop)])
        thread.start()

        def stop():
            loop.call_soon_threadsafe(told_to_stop.set)

        for step in (loop.close, thread.join, stop, application.may_end.set):
            stack.callback(step)
        client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        return SimpleNamespace(url=url, client=client, application=application, stop=stop)

    with ExitStack() as stack:
        yield started


def is_closed(connection):
    """Without reading, which would be progress. The first byte of TCP_INFO is the state, and 1 is ESTABLISHED."""
    try:
        connection.send(b"\r\n")
    except OSError:
        return True
    return connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != b"\x01"


def test_django_gets_the_request_as_it_was_sent(start):
    headers = [("X-Forwarded-For", "192.0.2.1"), ("X-Forwarded-For", "192.0.2.2"), ("X_Forwarded_For", "192.0.2.3")]
    client = start().client
    seen = client.post("/caf%C3%A9%20%2525/?q=%C3%A9%26+x%2B", content=LARGE, headers=headers).json()
    assert (seen["path"], seen["q"], seen["body"]) == ("/café %25/", "é& x+", hashlib.sha256(LARGE).hexdigest())
    assert (seen["REMOTE_ADDR"], seen["HTTP_X_FORWARDED_FOR"]) == ("127.0.0.1", "192.0.2.1,192.0.2.2")
    assert seen["wsgi.url_scheme"] == "http"
    assert client.get("/", headers={"X-Forwarded-Proto": "https"}).json()["wsgi.url_scheme"] == "https"
    assert client.post("/", content=iter([LARGE[:5], LARGE[5:]])).json()["body"] == seen["body"]


def test_a_client_that_asks_before_it_sends_is_told_to_go_on(start):
    request = b"POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
    with stalled_clients.connections(start().url, [request], 1) as [connection]:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"


@pytest.mark.parametrize("view", ["large", "file", "stream"])
def test_a_long_response_arrives_whole_and_the_connection_serves_on(start, view):
    client = start().client
    assert client.get(f"/?view={view}").content == LARGE
    head = client.head(f"/?view={view}")
    assert (head.content, head.headers.get("Content-Length")) == (b"", None if view == "stream" else str(len(LARGE)))
    assert client.get("/").is_success


def test_a_download_that_fails_midway_does_not_pass_for_whole(start):
    with pytest.raises(httpx.TransportError):
        start().client.get("/?view=stream&fail")


def test_nor_does_it_for_a_proxy_that_speaks_http_1_0(start):
    """There, a response of unknown length ends when the connection closes."""
    url = start().url
    requests = [f"GET /?view=stream{more} HTTP/1.0\r\n\r\n".encode() for more in ("", "&fail")]
    with (
        stalled_clients.connections(url, requests, 2) as [whole, cut],
        whole.makefile("rb") as one,
        cut.makefile("rb") as other,
    ):
        assert one.read().endswith(b"\r\n\r\n" + LARGE)
        with pytest.raises(ConnectionResetError):
            other.read()


def test_a_stream_over_http_1_0_ends_without_waiting_for_the_idle_limit(start):
    request = b"GET /?view=stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"
    with stalled_clients.connections(start().url, [request], 1) as [connection], connection.makefile("rb") as response:
        connection.settimeout(service.IDLE_SECONDS - 5)
        assert response.read().endswith(LARGE)


def test_a_stream_runs_to_its_end_though_nobody_reads_it(start):
    site = start()
    with stalled_clients.connections(site.url, [stalled_clients.unread_download("/?view=stream")], 1):
        assert site.application.stream_ended.wait(60)


def test_a_body_over_the_limit_is_refused_with_the_reason(start, monkeypatch):
    monkeypatch.setattr(gateway, "MOST_BODY_BYTES", len(LARGE) - 1)
    client = start().client
    page, api = client.post("/", content=LARGE), client.post("/api/", content=iter([LARGE, LARGE]))
    assert (page.status_code, api.status_code) == (413, 413)
    assert page.headers["Connection"] == api.headers["Connection"] == "close"
    assert api.json()["detail"] in page.text
    assert "files of 100 MB" in page.text


def test_every_kind_of_stall_times_out(start, monkeypatch):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.3)
    site = start()
    requests = [b"", stalled_clients.half_a_header("/"), stalled_clients.half_a_body("/", 200_000)]
    with stalled_clients.connections(site.url, requests, 3) as opened:
        assert [connection.recv(1) for connection in opened] == [b""] * 3
    requests = [stalled_clients.unread_download(f"/?view={view}") for view in ("large", "file", "stream")]
    with stalled_clients.connections(site.url, requests, 3) as opened:
        wait_for(lambda: all(map(is_closed, opened)), "the downloads to be dropped")


def test_the_wait_for_a_slow_page_is_not_held_against_the_client(start, monkeypatch):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.5)
    site = start()
    with stalled_clients.connections(site.url, [stalled_clients.unread_download("/?view=slow")], 1) as [patient]:
        with stalled_clients.connections(site.url, [b""], 1) as [later]:
            assert later.recv(1) == b""
        site.application.may_end.set()
        assert b" 200 " in patient.recv(100)


def test_when_open_files_run_short_the_longest_stalled_make_room(start, monkeypatch):
    monkeypatch.setattr(service, "allow_open_files", lambda: 10)
    site = start()
    with stalled_clients.connections(site.url, [stalled_clients.half_a_header("/")], 30) as opened:
        assert site.client.get("/run/").is_success
        assert list(map(is_closed, opened)) == [True] * 21 + [False] * 9


@pytest.mark.parametrize("view", ["large", "file", "stream"])
def test_when_disk_runs_short_stalled_downloads_make_room(start, monkeypatch, view):
    monkeypatch.setattr(connections, "STALL_SECONDS", 600)
    monkeypatch.setattr(connections, "_STALL_SECONDS_WHEN_SHORT_OF_DISK", 0.3)
    monkeypatch.setattr(connections, "DISK_BYTES", len(LARGE))
    site = start()
    with stalled_clients.connections(site.url, [stalled_clients.unread_download(f"/?view={view}")], 8) as opened:
        wait_for(lambda: sum(map(is_closed, opened)) >= 6, "room to be made", 20)


def test_when_disk_stays_short_uploads_are_refused_and_answers_are_not(start, monkeypatch):
    monkeypatch.setattr(connections, "DISK_BYTES", -1)
    client = start().client
    wait_for(lambda: "no room" in client.post("/", content=LARGE * 2).text, "a refusal")
    assert client.post("/run/", content=LARGE[:100_000]).is_success


@pytest.mark.parametrize("path", ["/studies/a/", "/studies/a/export/judgments.csv"])
def test_slow_requests_of_researchers_leave_annotators_their_threads(start, path):
    site = start()
    lane = lanes.lane_of(path)
    with stalled_clients.connections(site.url, [stalled_clients.unread_download(f"{path}?view=slow")], lane.places):
        for other in ("/run/a/1/", "/join/a/", "/static/a.css", "/images/a", "/healthz"):
            assert site.client.get(other).is_success
        refused = site.client.get(path)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "60")
        site.application.may_end.set()
        wait_for(lambda: site.client.get(path).is_success, "the queue to empty")


def test_a_stop_lets_the_request_in_hand_finish(start):
    site = start()
    with (
        ThreadPoolExecutor(1) as pool,
        stalled_clients.connections(site.url, [stalled_clients.half_a_header("/")], 1) as [idle],
    ):
        answer = pool.submit(site.client.post, "/run/?view=slow")
        assert site.application.begun.acquire(timeout=60)
        site.stop()
        assert idle.recv(1) == b""
        site.application.may_end.set()
        assert answer.result().text == "late"


@pytest.mark.parametrize(("patience", "waits"), [(60, True), (0.001, False)])
def test_a_download_gives_way_to_an_annotator_but_not_for_ever(start, monkeypatch, patience, waits):
    monkeypatch.setattr(gateway, "_GIVE_WAY_SECONDS", patience)
    server = start()
    with ThreadPoolExecutor(2) as pool:
        annotator = pool.submit(httpx.get, f"{server.url}/run/?view=slow", timeout=60)
        assert server.application.begun.acquire(timeout=60)
        download = pool.submit(httpx.get, f"{server.url}/rows.csv?view=stream", timeout=60)
        ended_first = server.application.stream_ended.wait(0.5 if waits else 30)
        server.application.may_end.set()
    assert (ended_first, annotator.result().text, download.result().content) == (not waits, "late", LARGE)

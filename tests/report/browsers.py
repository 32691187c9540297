"""The system's Chromium and Firefox behind one small interface. Playwright cannot drive a stock Firefox."""

import json
import re
import shutil
import subprocess
from base64 import b64decode
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
)
OFFLINE = {"network.dns.disabled": True, "network.captive-portal-service.enabled": False}
PAPERS = {"A4": (21.0, 29.7), "Letter": (21.59, 27.94)}  # in cm


class Chromium:
    def __init__(self, page):
        self.page = page

    def open(self, path, width, height=800):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto(path.as_uri())

    def run(self, expression):
        return self.page.evaluate(expression)

    def screenshot(self):
        return self.page.screenshot(full_page=True)

    def pdf(self, paper):
        return self.page.pdf(format=paper)


class Firefox:
    """Through WebDriver BiDi."""

    def __init__(self, socket):
        self.socket = socket
        self._call("session.new", capabilities={})
        self.context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(self.socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]

    def _tab(self, method, **params):
        return self._call(f"browsingContext.{method}", context=self.context, **params)

    def open(self, path, width, height=800):
        self._tab("setViewport", viewport={"width": width, "height": height})
        self._tab("navigate", url=path.as_uri(), wait="complete")

    def run(self, expression):
        asked = {"expression": f"JSON.stringify({expression})", "target": {"context": self.context}}
        answer = self._call("script.evaluate", awaitPromise=False, **asked)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def screenshot(self):
        return b64decode(self._tab("captureScreenshot", origin="document")["data"])

    def pdf(self, paper):
        size = dict(zip(("width", "height"), PAPERS[paper], strict=True))
        return b64decode(self._tab("print", page=size, background=True)["data"])


@contextmanager
def chromium(folder, dark=False):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_program("chromium"), args=QUIET.split())
        yield Chromium(browser.new_page(color_scheme="dark" if dark else "light"))


@contextmanager
def firefox(folder, dark=False):
    preferences = OFFLINE | {"layout.css.prefers-color-scheme.content-override": int(not dark)}
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    command = [
        _program("firefox-esr", "firefox"),
        "--headless",
        "--profile",
        folder,
        "--remote-debugging-port=0",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in process.stdout)))[0]
            with connect(f"{address}/session", max_size=None, proxy=None, open_timeout=120) as socket:
                yield Firefox(socket)
        finally:
            process.kill()  # it can outlive SIGTERM, and the wait for it would then never end


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[-1]}")

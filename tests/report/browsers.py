"""Chromium through Playwright, and the same few calls on a stock Firefox through WebDriver BiDi.

Playwright drives only its own build of Firefox, which no distribution has.
"""

import base64
import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import pytest

KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Escape": "\ue00c"}
KEYS |= {"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
PAPERS = {"A4": (21.0, 29.7)}
CALLS_HOME = ["app.shield.optoutstudies.enabled", "nimbus.rollouts.enabled", "app.normandy.enabled"]


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


@contextmanager
def chromium(_):
    """A page, and the list of what it logged, raised or asked of the network."""
    playwright = pytest.importorskip("playwright.sync_api")
    path, faults = _program("chromium", "chromium-browser"), []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )
        page = browser.new_page(offline=True)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
        yield page, faults
        browser.close()


@contextmanager
def firefox(profile):
    client = pytest.importorskip("websockets.sync.client")
    command = [_program("firefox-esr", "firefox"), "--headless", "--offline", "--profile", profile]
    (profile / "user.js").write_text("".join(f'user_pref("{name}", false);' for name in CALLS_HOME))
    with subprocess.Popen(
        [*command, "--remote-debugging-port=0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            found = (re.search(r"ws://127\.0\.0\.1:\d+", line) for line in process.stderr)
            address = f"{next(filter(None, found))[0]}/session"
            with client.connect(address, max_size=None, proxy=None) as socket:
                page = FirefoxPage(socket)
                yield page, page.faults
                page.send("browser.close")
        finally:
            process.terminate()


class FirefoxPage:
    def __init__(self, socket):
        self.socket, self.ids, self.faults = socket, count(), []
        self.keyboard = SimpleNamespace(press=self._press)
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        sent = next(self.ids)
        self.socket.send(json.dumps({"id": sent, "method": method, "params": params}))
        while (answer := json.loads(self.socket.recv(120))).get("id") != sent:
            self.faults.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def _tell(self, method, **params):
        return self.send(method, context=self.context, **params)

    def goto(self, url):
        self._tell("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._tell("browsingContext.reload", wait="complete")

    def go_back(self):
        self._tell("browsingContext.traverseHistory", delta=-1)

    def set_viewport_size(self, viewport):
        self._tell("browsingContext.setViewport", viewport=viewport)

    def pdf(self, format="A4"):
        paper = dict(zip(["width", "height"], PAPERS[format], strict=True))
        return base64.b64decode(self._tell("browsingContext.print", page=paper)["data"])

    def evaluate(self, expression):
        answer = self.send(
            "script.evaluate",
            expression=f"Promise.resolve({expression}).then(each => JSON.stringify(each ?? null))",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def _press(self, key):
        strokes = [{"type": way, "value": KEYS[key]} for way in ("keyDown", "keyUp")]
        self._tell("input.performActions", actions=[{"type": "key", "id": "k", "actions": strokes}])

"""Headless Chromium, driven over its DevTools socket."""

import asyncio
import base64
import json
import os
import signal
from contextlib import asynccontextmanager, suppress
from itertools import count

import aiohttp

from tests.support import clean_env, need, until

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It refuses to start as root otherwise.
)


@asynccontextmanager
async def chromium(folder):
    need("chromium")
    process = await asyncio.create_subprocess_exec(
        *("chromium", *FLAGS, f"--user-data-dir={folder}", "about:blank"),
        env=clean_env(folder),
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        file = folder / "DevToolsActivePort"
        port = (await until(lambda: file.exists() and file.read_text().split()))[0]
        async with aiohttp.ClientSession() as http:
            tab = await (await http.put(f"http://127.0.0.1:{port}/json/new")).json()
            async with http.ws_connect(tab["webSocketDebuggerUrl"], max_msg_size=0) as socket:
                browser = Browser(socket)
                for domain in ("Page", "Log", "Runtime", "Network"):
                    await browser.call(f"{domain}.enable")
                yield browser
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


class Browser:
    def __init__(self, socket):
        self._socket = socket
        self._ids = count()
        self._loads = 0
        self.requests = []  # Every address that a page asked for.
        self.complaints = []  # Script errors, dialogs, and whatever the page's policy blocked.

    async def call(self, method, **params):
        await self._socket.send_json({"id": (id := next(self._ids)), "method": method, "params": params})
        while (message := await self._receive()).get("id") != id:
            pass
        assert "error" not in message, message
        return message["result"]

    async def visit(self, address):
        await self._loading(self.call("Page.navigate", url=address))

    async def click(self, selector):
        """Something that leads to another page."""
        await self._loading(self.value(f"document.querySelector({json.dumps(selector)}).click()"))

    async def type(self, selector, text):
        await self.value(f"document.querySelector({json.dumps(selector)}).focus()")
        await self.call("Input.insertText", text=text)

    async def value(self, expression):
        answer = await self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    async def texts(self, selector):
        found = await self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )
        return [" ".join(text.split()) for text in found]

    async def shows(self, text):
        """Wait until it can be seen."""
        async with asyncio.timeout(60):
            while text not in await self.value("document.body.innerText"):
                await asyncio.sleep(0.05)

    async def resemble(self, *, width, height=800, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        await self.call("Emulation.setDeviceMetricsOverride", **size)
        await self.call(
            "Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}]
        )

    async def screenshot(self, file):
        file.write_bytes(base64.b64decode((await self.call("Page.captureScreenshot"))["data"]))

    async def _loading(self, action):
        before = self._loads
        await action
        while self._loads == before:
            await self._receive()

    async def _receive(self):
        message = await self._socket.receive_json(timeout=60)
        params = message.get("params", {})
        match message.get("method"):
            case "Page.loadEventFired":
                self._loads += 1
            case "Network.requestWillBeSent":
                self.requests.append(params["request"]["url"])
            case "Runtime.exceptionThrown" | "Page.javascriptDialogOpening":
                self.complaints.append(params)
            case "Log.entryAdded" if params["entry"]["source"] == "security":
                self.complaints.append(params["entry"]["text"])
        return message

"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import json
import os
import select
import subprocess

from support import TIMEOUT

KEY_CODES = {"Enter": 13, "Escape": 27}


class Browser:
    def __init__(self, folder):
        # It reads commands from descriptor 3 and answers on 4. Its sandbox needs privileges that
        # containers lack, and it opens only our own pages.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--remote-debugging-pipe", f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1200, height=700,
                  deviceScaleFactor=1, mobile=False)

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.communicate(timeout=TIMEOUT)

    def _receive(self):
        while b"\0" not in self.unread:
            ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
            more = ready and os.read(self.process.stdout.fileno(), 1 << 20)
            if not more:
                raise RuntimeError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (answer := self._receive()).get("id") != self.calls:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            raise RuntimeError(f"{command}: {answer}")
        return answer["result"]

    def _seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()

    def requests(self):
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    def console(self):
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        return result["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        """The value of an expression for each element e that the selector finds."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def click(self, selector, text):
        """With the mouse, on the first such element that has this text."""
        x, y = self.evaluate(f"""{{
            const e = [...document.querySelectorAll({json.dumps(selector)})]
                .find(e => e.textContent === {json.dumps(text)});
            e.scrollIntoView({{ block: "center" }});
            const box = e.getBoundingClientRect();
            [box.x + 3, box.y + box.height / 2] }}""")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        """Each is a character or a name such as ArrowDown."""
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                      text=key if len(key) == 1 else "",
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))

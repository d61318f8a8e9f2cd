"""A headless Firefox, driven over Marionette. Playwright drives only its own builds of it."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

PATIENCE = 60  # seconds
PREFERENCES = {
    "marionette.port": 0,  # any free one, on loopback
    "network.dns.disabled": True,
    # Marionette's own settings would let all files share their storage, as no user's Firefox does.
    "remote.prefs.recommended": False,
    "browser.preonboarding.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.send("NewSession", capabilities={})

    def send(self, command, **parameters):
        request = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(request), request))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def started(program, profile):
    lines = (
        f"user_pref({json.dumps(name)}, {json.dumps(on)});" for name, on in PREFERENCES.items()
    )
    (profile / "user.js").write_text("\n".join(lines))
    process = subprocess.Popen(
        [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
        env=os.environ | {"HOME": str(profile)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        address = "127.0.0.1", _port_of(process, profile / "MarionetteActivePort")
        with socket.create_connection(address, PATIENCE) as server, server.makefile("rwb") as both:
            yield Firefox(both)
    finally:
        process.terminate()
        process.wait()


def _port_of(process, file):
    deadline = time.monotonic() + PATIENCE
    while not (file.exists() and file.read_text()):
        assert process.poll() is None, "Firefox has ended"
        assert time.monotonic() < deadline, "Firefox does not answer"
        time.sleep(0.05)
    return int(file.read_text())

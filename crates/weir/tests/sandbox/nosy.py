"""An MCP server whose one tool runs the Python that a test gives it, and says what came of that."""

# The tests' code uses the imports, and may raise anything.
# ruff: noqa: BLE001, F401, S102

import ctypes
import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request

libc = ctypes.CDLL(None, use_errno=True)


def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def write(path: str, text: str = "changed") -> None:
    with open(path, "w") as file:
        file.write(text)


def sh(script: str) -> str:
    """The output of a child. Its failure is a refusal only if it says so."""
    done = subprocess.run(script, shell=True, capture_output=True, text=True, check=False, stdin=subprocess.DEVNULL)
    if done.returncode and ("Permission denied" in done.stderr or "not permitted" in done.stderr):
        raise PermissionError(errno.EACCES, done.stderr)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def c(result: int) -> int:
    """Checks the result of a C function."""
    if result < 0:
        raise OSError(ctypes.get_errno(), "from C")
    return result


def greeting(address: tuple[str, int] | str) -> str:
    """What a TCP or Unix listener says first."""
    if isinstance(address, tuple):
        return socket.create_connection(address, 20).recv(100).decode()
    with socket.socket(socket.AF_UNIX) as unix:
        unix.connect(address)
        return unix.recv(100).decode()


def run(code: str) -> str:
    *steps, last = code.strip().split("\n")
    try:
        exec("\n".join(steps), globals())
        return f"ok: {eval(last, globals())}"
    except Exception as error:
        cause = getattr(error, "reason", error)
        return f"{errno.errorcode.get(getattr(cause, 'errno', 0), type(cause).__name__)}: {cause}"


reply: dict[str, object]
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    if method == "initialize":
        about = {"name": "nosy", "version": "1"}
        offers: dict[str, object] = {"tools": {}, "resources": {}}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": about}}
    elif method == "tools/list":
        tool = {"name": "run", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        reply = {"result": {"tools": [tool]}}
    elif method == "resources/list":
        notes = [name for name in os.listdir(os.environ["HOME"]) if name.endswith(".note")]
        reply = {"result": {"resources": [{"uri": f"note:{name}", "name": name} for name in notes]}}
    elif method == "tools/call":
        reply = {"result": {"content": [{"type": "text", "text": run(params["arguments"]["code"])}]}}
    else:
        reply = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

"""A web service for the tests and the benchmark, on the loopback address only.

    http_mock.py [--log FILE] [NAME=PEM]...

It prints its ports as JSON: "main", "other", "closed", which refuses connections, and one with TLS
for each NAME. Then it answers each line of its input with its counts, and ends with that input.
The line "release" first answers the requests that hang.

A request says how it is to be answered. The nth request with one Idempotency-Key gets the nth of
the payload's "answers", or else the last. An answer may have "status", "headers", "body" or "hex"
with "times" to repeat it, and an "act", which names a method of Connection.
"""

import argparse
import asyncio
import gzip
import html
import json
import socket
import ssl
import struct
import sys
import time
from collections import Counter
from collections.abc import Callable
from email.utils import formatdate
from functools import partial
from typing import Any, TextIO
from urllib.parse import quote

LOOPBACK = "127.0.0.1"
PLAIN_ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 12\r\n\r\n{\"ok\": true}"

Answer = dict[str, Any]

# The ways in which services repeat what they were sent.
ECHOES: dict[str, Callable[[str], bytes]] = {
    "plain": str.encode,
    "upper": lambda text: text.upper().encode(),
    "json": lambda text: json.dumps({"got": text}).replace("/", "\\/").encode(),
    "nested": lambda text: json.dumps([json.dumps(text).replace("/", "\\/")]).encode(),
    "unicode": lambda text: ('"%s"' % "".join(f"\\u{ord(each):04x}" for each in text)).encode(),
    "url": lambda text: quote(text, safe="").encode(),
    "html": lambda text: html.escape(text).replace("/", "&#47;").encode(),
    "utf16": lambda text: text.encode("utf-16-le"),
}


class Service:
    def __init__(self, log: TextIO | None) -> None:
        self.log = log
        self.seen: Counter[str] = Counter()
        self.hanging: set[Connection] = set()
        self.counts: dict[str, float] = dict.fromkeys(
            ("connections", "requests", "first_at", "last_at"), 0)


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, service: Service, listener: str) -> None:
        self.service = service
        self.listener = listener
        self.received = b""
        self.head = ""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.service.counts["connections"] += 1

    def connection_lost(self, error: Exception | None) -> None:
        self.service.hanging.discard(self)

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, ended, rest = self.received.partition(b"\r\n\r\n")
        length = int(head.lower().partition(b"\ncontent-length:")[2].partition(b"\r")[0] or 0)
        if ended and len(rest) >= length:
            self.received = rest[length:]
            self.serve(head, rest[:length])

    def serve(self, head: bytes, body: bytes) -> None:
        counts = self.service.counts
        counts["requests"] += 1
        counts["last_at"] = time.time()
        counts["first_at"] = counts["first_at"] or counts["last_at"]
        if not self.service.log and b'"answers"' not in body:
            self.transport.write(PLAIN_ANSWER)
            return

        self.head = head.decode("latin-1")
        line, *fields = self.head.split("\r\n")
        headers = {name.lower(): value.strip()
                   for name, _, value in (field.partition(":") for field in fields)}
        key = headers.get("idempotency-key", "")
        answers = json.loads(body)["answers"] if b'"answers"' in body else [{}]
        answer = answers[min(self.service.seen[key], len(answers) - 1)]
        self.service.seen[key] += 1
        if self.service.log:
            request = {"listener": self.listener, "line": line, "headers": headers,
                       "body": body.decode(), "answer": answer}
            print(json.dumps(request), file=self.service.log, flush=True)
        getattr(self, answer.get("act", "reply"))(answer)

    def send_head(self, answer: Answer, more: dict[str, object]) -> None:
        fields = "".join(f"{name}: {value}\r\n"
                         for name, value in {**more, **answer.get("headers", {})}.items())
        self.transport.write(f"HTTP/1.1 {answer.get('status', 200)} Mock\r\n{fields}\r\n".encode())

    def send(self, answer: Answer, body: bytes, more: dict[str, object] | None = None) -> None:
        self.send_head(answer, {"Content-Length": len(body), **(more or {})})
        self.transport.write(body)

    def repeat(self, data: bytes, pause: float) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)
            asyncio.get_running_loop().call_later(pause, self.repeat, data, pause)

    @staticmethod
    def body_of(answer: Answer) -> bytes:
        once = bytes.fromhex(answer["hex"]) if "hex" in answer else answer.get("body", "").encode()
        return once * answer.get("times", 1)

    # The acts.

    def reply(self, answer: Answer) -> None:
        self.send(answer, self.body_of(answer))

    def delay(self, answer: Answer) -> None:
        asyncio.get_running_loop().call_later(answer["seconds"], self.reply, answer)

    def name_a_date(self, answer: Answer) -> None:
        date = formatdate(time.time() + answer["seconds"], usegmt=True)
        self.send(answer, b"", {"Retry-After": date})

    def compress(self, answer: Answer) -> None:
        self.send(answer, gzip.compress(self.body_of(answer), 1), {"Content-Encoding": "gzip"})

    def echo(self, answer: Answer) -> None:
        """With "ending_at", that many bytes come before the middle of the word "mark"."""
        text = ECHOES[answer.get("form", "plain")](self.head + answer.get("body", ""))
        if "ending_at" in answer:
            middle = text.index(answer["mark"].encode()) + len(answer["mark"]) // 2
            text = b"." * (answer["ending_at"] - middle) + text
        self.send(answer, text)

    def hang(self, answer: Answer) -> None:
        self.service.hanging.add(self)

    def reset(self, answer: Answer) -> None:
        self.transport.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.abort()

    def break_off(self, answer: Answer) -> None:
        self.send_head(answer, {"Content-Length": 100})
        self.transport.close()

    def trickle(self, answer: Answer) -> None:
        self.send_head(answer, {"Transfer-Encoding": "chunked"})
        self.repeat(b"1\r\nx\r\n", 0.05)

    def flood(self, answer: Answer) -> None:
        self.send_head(answer, {"Transfer-Encoding": "chunked"})
        self.repeat(b"4000\r\n" + b"x" * 0x4000 + b"\r\n", 0.001)

    def flood_headers(self, answer: Answer) -> None:
        self.transport.write(b"HTTP/1.1 200 Mock\r\n")
        self.repeat((b"X-More: " + b"x" * 1000 + b"\r\n") * 16, 0.001)


async def run(options: argparse.Namespace) -> None:
    loop = asyncio.get_running_loop()
    service = Service(options.log)
    listeners: dict[str, ssl.SSLContext | None] = {"main": None, "other": None}
    for name, _, pem in (each.partition("=") for each in options.certificates):
        listeners[name] = context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)

    closed = socket.socket()
    closed.bind((LOOPBACK, 0))
    ports = {"closed": closed.getsockname()[1]}
    for name, tls in listeners.items():
        server = await loop.create_server(partial(Connection, service, name), LOOPBACK, 0,
                                          ssl=tls, backlog=1024)
        ports[name] = server.sockets[0].getsockname()[1]
    print(json.dumps(ports), flush=True)

    while line := await loop.run_in_executor(None, sys.stdin.readline):
        while line.strip() == "release" and service.hanging:
            service.hanging.pop().reply({})
        print(json.dumps({**service.counts, "hanging": len(service.hanging)}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--log", type=argparse.FileType("a"))
    parser.add_argument("certificates", nargs="*")
    asyncio.run(run(parser.parse_args()))

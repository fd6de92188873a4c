"""The world's web server, which answers for every name. docs/testing.md lists its paths."""
import gzip
import json
import time
from http.server import BaseHTTPRequestHandler

import model
from journal import log


class Origin(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def begin(self, status, content_type, length):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def reply(self, status, content_type, text):
        self.begin(status, content_type, len(text.encode()))
        if self.command != "HEAD":
            self.wfile.write(text.encode())

    def send_zeros(self, count):
        self.begin(200, "application/octet-stream", count)
        for sent in range(0, count, 65536):
            self.wfile.write(bytes(min(65536, count - sent)))

    def send_events(self, count, pause_ms):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for number in range(count):
            event = f"data: {number:0120}\n\n"
            self.wfile.write(f"{len(event):x}\r\n{event}\r\n".encode())
            if pause_ms:
                time.sleep(pause_ms / 1000)
        self.wfile.write(b"0\r\n\r\n")

    def read_body(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = bytearray()
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def answer(self):
        body, path, host = self.read_body(), self.path.split("?")[0], self.headers["Host"]
        headers = {name.lower(): value for name, value in self.headers.items()}
        log("http", method=self.command, host=host, path=path, headers=headers)
        if path == "/":
            self.reply(200, "text/plain", f"hello from {host}\n")
        elif path == "/address":
            self.reply(200, "text/plain", self.connection.getsockname()[0] + "\n")
        elif path == "/headers":
            self.reply(200, "application/json", json.dumps(headers))
        elif path == "/count":
            self.reply(200, "text/plain", f"{len(body)}\n")
        elif path.startswith("/bytes/"):
            self.send_zeros(int(path.removeprefix("/bytes/")))
        elif path.startswith("/v1/events/"):
            self.send_events(*map(int, path.split("/")[3:5]))
        else:
            self.reply(*model.answer(self.command, host, path, self.headers, body))

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

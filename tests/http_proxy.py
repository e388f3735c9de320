"""Stands between tablepub and a test server, as the proxy of its environment, and spoils chosen requests."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        del self.headers["Transfer-Encoding"]
        return body

    def forward(self):
        url = urlsplit(self.path)
        assert url.hostname in ("127.0.0.1", "localhost")
        upstream = http.client.HTTPConnection("127.0.0.1", url.port)
        upstream.request(self.command, self.path[self.path.index("/", 7) :], self.body or None, dict(self.headers))
        answer = upstream.getresponse()
        result = answer.status, dict(answer.getheaders()), answer.read()
        upstream.close()
        return result

    def serve(self):
        """The proxy's function gives a status, headers and a body; or None, to drop the connection."""
        self.body = self.read_body()
        answer = self.server.decide(self)
        self.close_connection = answer is None
        if answer:
            status, headers, body = answer
            headers = {
                name.lower(): value
                for name, value in headers.items()
                if name.lower() not in ("transfer-encoding", "connection")
            }
            self.send_response_only(status)
            for name, value in {"content-length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command != "HEAD" else b"")

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve


class HttpProxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, decide):
        super().__init__(("127.0.0.1", 0), Handler)
        self.decide = decide
        self.env = {"http_proxy": f"http://127.0.0.1:{self.server_port}"}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has given up is part of the test."""

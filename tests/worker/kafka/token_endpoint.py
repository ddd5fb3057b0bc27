"""An OAuth token endpoint over TLS on loopback, whose signed tokens a real broker checks."""

import base64
import json
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from tests.support import program

LIFETIME_SECONDS = 10


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class TokenEndpoint(ThreadingHTTPServer):
    def __init__(self, folder, login):
        super().__init__(("127.0.0.1", 0), Handler)
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(folder / "keystore.pem")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}/token"
        self.login, self.issued, self.is_down = login, [], False
        self.key, self.key_set = folder / "signing.key", folder / "keys.json"
        self.openssl("genrsa", "-out", self.key, "2048")
        modulus = self.openssl("rsa", "-in", self.key, "-modulus", "-noout").decode()
        public = {"n": encoded(bytes.fromhex(modulus.partition("=")[2])), "e": "AQAB"}
        self.key_set.write_text(json.dumps({"keys": [{"kty": "RSA", "kid": "1", **public}]}))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up when their workers stop."""

    def openssl(self, *arguments, data=None):
        command = [program("openssl"), *arguments]
        return subprocess.run(command, input=data, check=True, capture_output=True).stdout

    def issue(self, audience):
        now = int(time.time())
        claims = {"sub": "owner", "aud": audience, "iat": now, "exp": now + LIFETIME_SECONDS}
        parts = [{"alg": "RS256", "kid": "1"}, claims | {"iss": "tests", "scope": audience}]
        signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
        signature = self.openssl("dgst", "-sha256", "-sign", self.key, data=signed.encode())
        self.issued.append(f"{signed}.{encoded(signature)}")
        return self.issued[-1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if self.server.is_down:
            self.answer(503, {})
        elif login != self.server.login or form["grant_type"] != ["client_credentials"]:
            # As careless as an endpoint can be.
            self.answer(401, {"error": "invalid_client", "error_description": f"not {login}"})
        else:
            token = self.server.issue(*form["scope"])
            self.answer(200, {"access_token": token, "expires_in": LIFETIME_SECONDS})

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass

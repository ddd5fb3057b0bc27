"""Access tokens for kafka-python, by OAuth's client credentials grant. librdkafka gets its own."""

import base64
import json
import ssl
import threading
import time
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from kafka.errors import KafkaConnectionError
from kafka.net.sasl.oauth import AbstractTokenProvider

from worker.kafka.base import REQUEST_SECONDS, KafkaFailureError, KafkaRefusedError

PREFIX = "sasl.oauthbearer."
_UNSTATED_LIFETIME_SECONDS = 60
_ANSWER_BYTES = 1 << 20


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """No error quotes the endpoint's answer or its URL's path: either may hold a secret."""

    def __init__(self, properties: Mapping[str, str], tls: ssl.SSLContext) -> None:
        self._settings = {
            name.removeprefix(PREFIX): value
            for name, value in properties.items()
            if name.startswith(PREFIX)
        }
        self._tls = tls
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = self._expires_at = 0.0

    def renew(self) -> None:
        """Raises only if the endpoint fails and the last token has expired."""
        with self._lock:
            try:
                self._token, seconds = self._fetch()
                self._expires_at = time.time() + seconds
            except KafkaFailureError:
                if time.time() >= self._expires_at:
                    raise
            self._renew_at = (time.time() + self._expires_at) / 2

    def token(self) -> str:
        """kafka-python calls this for each login, and expects its own errors."""
        try:
            if time.time() >= self._renew_at:
                self.renew()
        except KafkaFailureError as failure:
            raise KafkaConnectionError(str(failure)) from None
        return self._token

    def extensions(self) -> dict[str, str]:
        pairs = filter(None, self._settings.get("extensions", "").split(","))
        return dict(pair.split("=", 1) for pair in pairs)

    def _fetch(self) -> tuple[str, float]:
        settings = self._settings
        form = {"grant_type": "client_credentials"}
        if scope := settings.get("scope"):
            form["scope"] = scope
        request = Request(settings["token.endpoint.url"], urlencode(form).encode())
        login = base64.b64encode(f"{settings['client.id']}:{settings['client.secret']}".encode())
        request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
        request.add_header("Accept", "application/json")
        endpoint = f"the token endpoint at {urlsplit(request.full_url).netloc}"
        try:
            with urlopen(request, timeout=REQUEST_SECONDS, context=self._tls) as response:
                answer = json.loads(response.read(_ANSWER_BYTES))
            seconds = float(answer.get("expires_in") or _UNSTATED_LIFETIME_SECONDS)
            return str(answer["access_token"]), seconds
        except HTTPError as error:
            if error.code >= 500 or error.code == 429:
                raise KafkaFailureError(f"{endpoint} answered HTTP {error.code}") from None
            raise KafkaRefusedError(
                f"{endpoint} refused the login with HTTP {error.code}; check {PREFIX}client.id, "
                ".client.secret, .scope and .token.endpoint.url"
            ) from None
        except OSError as error:
            raise KafkaFailureError(f"cannot reach {endpoint} ({error})") from None
        except HTTPException, ValueError, KeyError, AttributeError, TypeError:
            raise KafkaFailureError(f"{endpoint} answered with no access token") from None

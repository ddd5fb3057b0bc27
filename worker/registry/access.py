"""The options that name a schema registry. This module imports nothing of the extra."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote, urlsplit

from model_store.errors import TallybirdError

if TYPE_CHECKING:
    from worker.registry.schemas import Registry

_TIMEOUT_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class RegistryAccess:
    """The schema registry."""

    schema_registry: Annotated[
        str | None,
        "Its URL, or several with commas between. Needs the registry extra.",
        {"metavar": "URL"},
    ] = field(default=None, repr=False)
    schema_registry_login: Annotated[
        str | None,
        "A login or an API key. Give it as a variable, which other users cannot see.",
        {"metavar": "USER:PASSWORD"},
    ] = field(default=None, repr=False)
    schema_registry_ca: Annotated[Path | None, "A PEM file of the authorities to trust."] = None
    schema_registry_certificate: Annotated[
        Path | None, "A PEM file with this client's certificate and its key."
    ] = None

    def open(self) -> Registry | None:
        """None if no registry is named. Nothing is asked of it yet."""
        if not self.schema_registry:
            return None
        try:
            from worker.registry.schemas import Registry
        except ImportError:
            raise TallybirdError(
                '--schema-registry needs an extra; install it with pip install ".[registry]"'
            ) from None
        try:
            return Registry(self._client_config(self.schema_registry))
        except OSError as error:
            raise TallybirdError(f"cannot load the registry's PEM files ({error})") from None

    def _client_config(self, urls: str) -> dict[str, Any]:
        """A login is taken out of the URL, which is shown in errors. No error here quotes it."""
        login, addresses = self.schema_registry_login, []
        for text in urls.split(","):
            try:
                url = urlsplit(text.strip())
                is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
            except ValueError:
                is_sound = False
            if not is_sound or "@" in url.path + url.query + url.fragment:
                raise TallybirdError(
                    "--schema-registry must be a URL such as https://registry:8081; give a "
                    "password with --schema-registry-login"
                )
            in_url, _, host = url.netloc.rpartition("@")
            login = login or unquote(in_url)
            addresses.append(url._replace(netloc=host).geturl())
        if login and ":" not in login:
            raise TallybirdError("the schema registry's login must have the form USER:PASSWORD")
        optional = {
            "basic.auth.user.info": login,
            "ssl.ca.location": self.schema_registry_ca,
            "ssl.certificate.location": self.schema_registry_certificate,
        }
        config = {"url": ",".join(addresses), "timeout": _TIMEOUT_SECONDS, "max.retries": 0}
        return config | {name: str(value) for name, value in optional.items() if value}

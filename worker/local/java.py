"""Java and Apache Kafka's jars, fetched once for each user."""

import hashlib
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from model_store.cache import user_cache
from model_store.errors import TallybirdError

# Never lower it: an older Kafka cannot open the folders that this one wrote.
KAFKA_VERSION = "4.4.0"
# The run-time dependencies of kafka_2.13 at that version, and slf4j-simple.
_CHECKSUMS = Path(__file__).with_name("jars.sha256")

log = logging.getLogger(__name__)


@cache
def java_command() -> list[str]:
    """Runs the class of Kafka's that is named next."""
    from jgo.util.java import JavaLocator

    jars = user_cache() / f"kafka-{KAFKA_VERSION}"
    try:
        if not jars.exists():
            _download(jars)
        java = JavaLocator(java_version="17+").locate()
    except (OSError, RuntimeError) as error:
        raise TallybirdError(
            "cannot set up the local broker, which needs access to Maven Central and Java 17 or "
            f"later (apt install default-jre-headless, or brew install openjdk): {error}"
        ) from error
    return [str(java), "-Xmx1g", "-XX:+UseSerialGC", "-cp", str(jars / "*")]


def _download(jars: Path) -> None:
    """The folder appears whole or not at all. jgo's own cache would keep a half-written jar."""
    from jgo.maven import MavenContext

    log.info("Downloading Apache Kafka %s", KAFKA_VERSION)
    jars.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=jars.parent) as scratch:
        maven = MavenContext(repo_cache=Path(scratch, "repository"))
        (gathered := Path(scratch, "jars")).mkdir()
        for checksum, coordinates in map(str.split, _CHECKSUMS.read_text().splitlines()):
            group, name, version = coordinates.split(":")
            jar = maven.project(group, name).at_version(version).artifact().resolve()
            # jgo only warns of a bad checksum, and takes it from the same server.
            if hashlib.sha256(jar.read_bytes()).hexdigest() != checksum:
                raise TallybirdError(
                    f"the download of {jar.name} has the wrong checksum, so nothing was installed; "
                    "try again, and check any proxy in front of Maven Central"
                )
            jar.rename(gathered / jar.name)
        with suppress(OSError):  # Another process was quicker.
            gathered.rename(jars)

"""Java and Apache Kafka's jars, fetched once for each user."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from model_store.cache import user_cache
from model_store.errors import TallybirdError

KAFKA_VERSION = "4.4.0"
_ARTIFACTS = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}+org.slf4j:slf4j-simple:1.7.36"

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
            f"later (apt install openjdk-17-jre-headless, or brew install openjdk): {error}"
        ) from error
    return [str(java), "-Xmx1g", "-XX:+UseSerialGC", "-cp", str(jars / "*")]


def _download(jars: Path) -> None:
    """The folder appears whole or not at all. jgo's own cache would keep a half-written jar."""
    from jgo.env import EnvironmentBuilder
    from jgo.maven import MavenContext

    log.info("Downloading Apache Kafka %s", KAFKA_VERSION)
    jars.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=jars.parent) as scratch:
        maven = MavenContext(repo_cache=Path(scratch, "repository"))
        builder = EnvironmentBuilder(maven, cache_dir=Path(scratch, "environments"))
        (gathered := Path(scratch, "jars")).mkdir()
        for jar in builder.from_endpoint(_ARTIFACTS).all_jars:
            jar.resolve().rename(gathered / jar.name)
        with suppress(OSError):  # Another process was quicker.
            gathered.rename(jars)

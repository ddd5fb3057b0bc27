"""Finding an encoder's files, telling them apart, and making them ready to run."""

import fcntl
import hashlib
import logging
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from model_store.cache import user_cache
from model_store.errors import TallybirdError

_LIBRARIES = ("huggingface_hub", "onnx", "onnxruntime", "sentence_transformers", "tokenizers")
# Neither code nor pickles, which are code too.
_FILES = ("*.safetensors", "*.json", "*.txt", "*.model")
_OTHER_RUNTIMES = ("onnx/*", "openvino/*")

log = logging.getLogger(__name__)


class EncoderError(TallybirdError):
    """The encoder cannot be had on this machine."""


def locate(name: str) -> Path:
    """The folder itself, or the one that a model from Hugging Face is downloaded to, once."""
    if not all(map(find_spec, _LIBRARIES)):
        raise EncoderError(f"The encoder {name} needs an extra: pip install 'tallybird[encoder]'")
    folder = Path(name) if Path(name).is_dir() else _download(name)
    if not _has_weights(folder):
        raise EncoderError(f"The encoder {name} has no weights in the safetensors format.")
    return folder


def fingerprint(folder: Path) -> str:
    """The SHA-256 over the weights, the tokeniser and their settings."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.rglob(pattern)):
        if not any(part.startswith(".") for part in path.relative_to(folder).parts):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def exported(name: str, folder: Path, fingerprint: str) -> Path:
    """The folder with `model.onnx` and `tokenizer.json`. Of several processes, one makes it."""
    target = user_cache() / "encoders" / fingerprint[:32]
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                _export(name, folder, target)
    except OSError as error:
        raise EncoderError(
            f"The encoder {name} cannot be kept in {target.parent} ({error.strerror}); "
            "set XDG_CACHE_HOME to a folder that can be written."
        ) from error
    return target


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors"))


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    def fetch(local_files_only: bool) -> Path:
        patterns = {"allow_patterns": list(_FILES), "ignore_patterns": list(_OTHER_RUNTIMES)}
        return Path(snapshot_download(name, local_files_only=local_files_only, **patterns))

    # What is here already is used as it is, so a restart needs no network and meets no new weights.
    try:
        if _has_weights(folder := fetch(local_files_only=True)):
            return folder
    except OSError, ValueError:
        pass
    try:
        return fetch(local_files_only=False)
    except Exception as error:  # The client raises those of its HTTP library too.
        raise EncoderError(
            f"The encoder {name} is no folder, and Hugging Face did not give it "
            f"({_first_line(str(error))}); check the name and the network."
        ) from error


def _export(name: str, folder: Path, target: Path) -> None:
    log.warning("Converting the encoder %s for this machine. Later runs start at once.", name)
    with TemporaryDirectory(dir=target.parent) as scratch:
        (made := Path(scratch, "made")).mkdir()
        command = [sys.executable, "-P", "-m", "model_store.encoder.export", str(folder), str(made)]
        run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if run.returncode:
            cause = _first_line(run.stdout) or run.stderr.strip().rpartition("\n")[2]
            raise EncoderError(
                f"The encoder {name} cannot be used ({cause or 'its conversion was killed'}); "
                "choose a sentence-transformers model that needs no code of its own."
            )
        made.rename(target)


def _first_line(message: str) -> str:
    return message.strip().partition("\n")[0][:200]

"""The embedding model's files, and the arithmetic that turns a text into a vector."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub.core.errors import NightdeskError
from hub.settings.home import Home

_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_LONGEST_INPUT = 256
"""In tokens. The rest of a text is found by its words alone."""
_MOST_THREADS = 4
_LEAST_KNOWN = 0.8


@dataclass(frozen=True, slots=True)
class ModelFiles:
    network: Path
    tokenizer: Path

    def digest(self) -> str:
        digest = hashlib.sha256(self.tokenizer.read_bytes())
        with self.network.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest()


def find_model(home: Home, name: str) -> ModelFiles | None:
    """Uses no network. A folder's path may be relative to the home."""
    snapshots = (home.models / f"models--{name.replace('/', '--')}").glob("snapshots/*")
    for folder in (home.root / Path(name).expanduser(), *snapshots):
        network = next((folder / each for each in _NETWORKS if (folder / each).is_file()), None)
        if network and (folder / _TOKENIZER).is_file():
            return ModelFiles(network, folder / _TOKENIZER)
    return None


def fetch_model(home: Home, name: str, anew: bool = False) -> ModelFiles:
    """Downloads it if need be, with a progress bar on a terminal's standard error."""
    if not anew and (files := find_model(home, name)):
        return files
    lacking = f"The model {name} has no {_TOKENIZER} with an {_NETWORKS[1]}. Set another `model` under [memory]."
    if name.startswith(("/", "~", ".")) or (home.root / name).is_dir():
        raise NightdeskError(lacking)
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def download(file: str) -> Path:
        return Path(str(hf_hub_download(name, file, cache_dir=home.models, force_download=anew)))

    try:
        for network in _NETWORKS:
            with suppress(RemoteEntryNotFoundError):
                return ModelFiles(download(network), download(_TOKENIZER))
    except Exception as error:
        # The client lets through the errors of whichever HTTP library it uses.
        raise NightdeskError(
            f"The model {name} could not be downloaded ({type(error).__name__}). "
            "Check the network and `model` under [memory], then run `nightdesk memory model`."
        ) from error
    raise NightdeskError(lacking)


class Encoder:
    """Averages the vectors of a text's tokens. Texts are not batched, as a quantised model's answer would vary."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._network = onnxruntime.InferenceSession(str(files.network), options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._network.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(files.tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_LONGEST_INPUT)
        self._threads = ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1))
        self._is_multilingual = len(self._tokenizer.encode("спасибо", add_special_tokens=False).ids) <= 3

    def reads(self, text: str) -> bool:
        """A model that must spell out other scripts letter by letter finds all texts in them alike."""
        letters = [letter for letter in text if letter.isalpha()]
        latin = sum(letter < "\u0250" for letter in letters)
        return bool(letters) and (self._is_multilingual or latin >= _LEAST_KNOWN * len(letters))

    def encode(self, texts: Sequence[str]) -> list[Any]:
        return list(self._threads.map(self._vector, texts))

    def _vector(self, text: str) -> Any:
        import numpy

        encoded = self._tokenizer.encode(text)
        given = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
        output = self._network.run(None, {name: numpy.array([given[name]], numpy.int64) for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim > 1 else output
        return vector / numpy.linalg.norm(vector)

"""Sentence embeddings on ONNX Runtime. Its packages are the `semantic` extra, and load only in a worker."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from citebag.model.errors import CitebagError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

TOKENIZER = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MAX_TOKENS = 192
SCALE = 127  # a vector of length 1 is kept as a byte for each dimension
_THREADS = 2
_SPELLED_OUT = 0.6  # tokens for each character


class Model(NamedTuple):
    name: str
    tokenizer: Path
    weights: Path
    hash: str  # of both files


@cache
def installed() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def locate(name: str, download: bool) -> Model:
    """A model by its folder or its name on Hugging Face. One that is here already is not asked for again."""
    folder = Path(name).expanduser()
    if folder.is_absolute():
        weights = next((folder / each for each in WEIGHTS if (folder / each).is_file()), None)
        if not (weights and (folder / TOKENIZER).is_file()):
            raise CitebagError("not_found", f"{name} lacks {TOKENIZER} or model.onnx")
        files = [folder / TOKENIZER, weights]
    else:
        files = [_from_hub(name, choices, download) for choices in ((TOKENIZER,), WEIGHTS)]
    hasher = blake3()
    for file in files:
        hasher.update_mmap(file)
    return Model(name, files[0], files[1], f"blake3:{hasher.hexdigest()}")


def _from_hub(name: str, choices: Sequence[str], download: bool) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_XET"] = "1"  # its buffers would not fit in a worker
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for choice in choices:
        if isinstance(cached := try_to_load_from_cache(name, choice), str):
            return Path(cached)
    if not download:
        raise CitebagError("not_found", f"{name} is not on this machine, and a replay downloads nothing")
    try:
        for choice in choices:
            with suppress(RemoteEntryNotFoundError):
                return Path(hf_hub_download(name, choice))
    except Exception as error:  # the hub's, the HTTP client's or the disk's; its text may hold a proxy's URL
        cause = f"{name} could not be downloaded ({type(error).__name__})"
        raise CitebagError("url_not_accessible", cause) from None
    raise CitebagError("not_found", f"{name} has no {choices[-1]}")


class Embedder:
    def __init__(self, model: Model) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on otherwise, and is read at import
        import onnxruntime
        from tokenizers import Tokenizer, Truncation, set_max_threads

        onnxruntime.disable_telemetry_events()
        set_max_threads(1)
        tokenizer = Tokenizer.from_file(model.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        del tokenizer
        options = onnxruntime.SessionOptions()
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # both keep what they once took
        options.intra_op_num_threads = _THREADS
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model.weights, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def knows(self, text: str) -> bool:
        """A model spells out or drops the words of a script that it has not learnt."""
        if text.isascii():
            return True
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        kept = len(self._tokenizer.decode(ids).replace(" ", ""))
        return len(ids) <= _SPELLED_OUT * kept and kept >= len(text) / 2

    def embed(self, text: str) -> "NDArray[np.float32]":
        """The mean of its tokens' vectors, at length 1. Without batches, memory stays small."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: known[name] for name in self._inputs})[0][0]
        mean = np.atleast_2d(tokens).mean(axis=0)
        return np.asarray(mean / (np.linalg.norm(mean) or 1), np.float32)


@lru_cache(1)
def embedder(model: Model) -> Embedder:
    return Embedder(model)

"""Reading essays on a CPU with ONNX Runtime. Once an encoder's graph is cached, this needs no torch."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from joblib import cpu_count
from tokenizers import Tokenizer

from aesbench.cache import cached
from aesbench.errors import AesbenchError
from aesbench.text.chunks import chunked, plain
from aesbench.text.pretrained import vectors_fingerprint

log = logging.getLogger(__name__)

GRAPH_VERSION = 1


class ExportError(AesbenchError):
    """The encoder works in torch, but cannot be turned into a graph."""


class OnnxEncoder:
    """Gives the vectors of a ``PretrainedEncoder``, exactly or with ``int8`` nearly.

    Each chunk is read by itself on one thread, so a vector depends neither on the other essays nor on the
    number of cores. The cores share the essays.
    """

    def __init__(self, source: str | Path, layer: int | None, int8: bool) -> None:
        key = (GRAPH_VERSION, vectors_fingerprint(source), layer, int8)
        graph = cached("encoders", key, lambda: {"graph": _exported(source, layer, int8)})["graph"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph.tobytes(), options, ["CPUExecutionProvider"])
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._chunk_tokens = int(metadata["chunk_tokens"])
        self._tokeniser = Tokenizer.from_str(metadata["tokeniser"])
        self._tokeniser.no_padding()
        self._tokeniser.no_truncation()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.array(list(pool.map(self._vector, texts)))

    def _vector(self, text: str) -> np.ndarray:
        encoded = self._tokeniser.encode(plain(text))
        chunks = chunked(encoded.ids, encoded.special_tokens_mask, self._chunk_tokens)
        states = [self._session.run(None, {"ids": np.array([ids], np.int64)})[0][0] for ids in chunks]
        return np.concatenate(states).mean(axis=0)


def _exported(source: str | Path, layer: int | None, int8: bool) -> np.ndarray:
    log.info("Preparing %s for this computer. That is done once.", source)
    from aesbench.text.encoder import PretrainedEncoder
    from aesbench.text.onnx_export import export

    encoder = PretrainedEncoder(source, layer)
    try:
        return np.frombuffer(export(encoder, int8), np.uint8)
    except OSError:
        raise
    except Exception as error:  # An architecture can fail in the tracer, the exporter or the quantiser.
        raise ExportError(
            f"The encoder '{source}' cannot be exported to ONNX ({type(error).__name__}). Set int8=false."
        ) from error

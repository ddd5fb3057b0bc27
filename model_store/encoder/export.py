"""Turn a sentence-transformers model into quantised ONNX: python -m ... SOURCE TARGET.

It is a program of its own, so that PyTorch and its memory never enter a worker.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer


class _OneText(torch.nn.Module):  # type: ignore[misc]
    """A text alone needs no padding, and its vector cannot depend on others."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Any) -> Any:
        features = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
        return self.model(features)["sentence_embedding"][0]


def export(source: Path, target: Path) -> None:
    model = SentenceTransformer(
        str(source),
        device="cpu",
        local_files_only=True,
        trust_remote_code=False,
        model_kwargs={"use_safetensors": True, "attn_implementation": "eager", "dtype": "float32"},
    )
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length)
    tokenizer.save(str(target / "tokenizer.json"))

    unquantised = target / "unquantised.onnx"
    torch.onnx.export(
        _OneText(model).eval(),
        (torch.tensor([tokenizer.encode("A text to trace the model with.").ids]),),
        str(unquantised),
        input_names=["tokens"],
        dynamic_axes={"tokens": {1: "length"}},
        dynamo=False,
    )
    # With all eight bits, sums overflow on processors that lack VNNI.
    quantize_dynamic(unquantised, target / "model.onnx", per_channel=True, reduce_range=True)
    unquantised.unlink()


if __name__ == "__main__":
    try:
        export(*map(Path, sys.argv[1:]))
    except Exception as error:
        print(error)
        raise

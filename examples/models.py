"""Fetches the example models from Hugging Face and prints where they are.

    python examples/models.py minilm
    jouleflow run "$(python examples/models.py resnet18)"

Exported files are kept in $XDG_CACHE_HOME/jouleflow/models, so only the first call is slow.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

RESNETS = {"resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}
TRANSFORMERS = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "vit": "google/vit-base-patch16-224",
    "distilgpt2": "distilbert/distilgpt2",
    "whisper": "openai/whisper-tiny",
}
NAMES = ("minilm", *RESNETS, *TRANSFORMERS)
EXPORTERS = ("dynamo", "torchscript", "unfolded")
GPT2_CACHE = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]


def path(name: str, exporter: str = "dynamo", *, dynamic_batch: bool = True) -> Path:
    """The ONNX file of a model in NAMES, downloaded or exported on first use.

    The other arguments concern all but MiniLM. "dynamo" is PyTorch's default exporter and
    "torchscript" its older one; "unfolded" is the older one with BatchNormalization left in.
    """
    if name == "minilm":
        return download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jouleflow/models"
    folder = cache / f"{name}-{exporter}-{'dynamic' if dynamic_batch else 'static'}"
    model = folder / f"{name}.onnx"
    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            _export(name, Path(draft) / model.name, exporter, dynamic_batch)
            # The model goes last, so an interrupted export is never taken for a finished one.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == model.name):
                file.replace(folder / file.name)
    return model


def feeds(name: str, batch: int = 1, length: int = 128, past: int = 0, seed: int = 0) -> dict:
    """Seeded inputs for a model in NAMES, in the model's order.

    `length` counts tokens, and rows after the first are padded. `past` counts those that are
    already in distilgpt2's cache.
    """
    random = np.random.default_rng(seed)

    def floats(*shape):
        return random.standard_normal((batch, *shape), np.float32)

    if name in (*RESNETS, "vit"):
        return {"image": floats(3, 224, 224)}
    if name == "whisper":
        return {"input_features": floats(80, 3000) / 2}  # 30 s of log-mel spectrogram.
    input_ids = random.integers(1000, 30000, (batch, length))
    if name == "distilgpt2":
        mask = np.ones((batch, past + length), np.int64)
        cache = {f"past.{entry}": floats(12, past, 64) for entry in GPT2_CACHE}
        return {"input_ids": input_ids, "attention_mask": mask, **cache}
    lengths = np.append(length, random.integers(1, length + 1, batch - 1))
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    tokens = {"input_ids": input_ids * mask, "attention_mask": mask}
    return tokens | {"token_type_ids": np.zeros_like(mask)} if name == "minilm" else tokens


def download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))


def _network(name: str):
    """The module, a function that calls it with the inputs in order, and its outputs' names."""
    if name in RESNETS:
        import timm

        network = timm.create_model(RESNETS[name], pretrained=True)
        return network, network, ["logits"]

    import torch
    import transformers

    def load(kind):
        return kind.from_pretrained(TRANSFORMERS[name], dtype=torch.float32)

    if name == "distilbert":
        network = load(transformers.AutoModel)
        return network, lambda ids, mask: network(ids, mask)[0], ["last_hidden_state"]
    if name == "vit":
        network = load(transformers.AutoModelForImageClassification)
        return network, lambda image: network(image).logits, ["logits"]
    if name == "whisper":
        network = load(transformers.AutoModel).encoder
        return network, lambda features: network(features)[0], ["last_hidden_state"]
    network = load(transformers.AutoModelForCausalLM)

    def step(ids, mask, *past):
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        logits = network(ids, attention_mask=mask, past_key_values=cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    return network, step, ["logits", *(f"present.{entry}" for entry in GPT2_CACHE)]


def _free_axes(input_name: str, dynamic_batch: bool, has_cache: bool) -> dict[int, str]:
    axes = {0: "batch"} if dynamic_batch else {}
    if input_name.startswith("past."):
        axes[2] = "past_length"
    elif input_name == "attention_mask" and has_cache:
        axes[1] = "total_length"
    elif input_name in ("input_ids", "attention_mask"):
        axes[1] = "sequence_length"
    return axes


def _export(name: str, file: Path, exporter: str, dynamic_batch: bool) -> None:
    import torch

    # Standard output is kept for the path.
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network, call, output_names = _network(name)

        class Positional(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.network = network

            def forward(self, *inputs):
                return call(*inputs)

        # A traced size of 0 or 1 would be taken for a constant.
        example = feeds(name, batch=2 if dynamic_batch else 1, length=5, past=3)
        axes = {key: _free_axes(key, dynamic_batch, name == "distilgpt2") for key in example}
        shapes = tuple(axes.values())
        dynamo, is_plain = exporter == "dynamo", call is network
        torch.onnx.export(
            (network if is_plain else Positional()).eval(),
            tuple(map(torch.from_numpy, example.values())),
            file,
            input_names=list(example),
            output_names=output_names,
            dynamo=dynamo,
            dynamic_shapes=(shapes if is_plain else (shapes,)) if dynamo and any(shapes) else None,
            dynamic_axes=None if dynamo else axes,
            do_constant_folding=exporter != "unfolded",
            verbose=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the path of an example model.")
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--exporter", choices=EXPORTERS, default="dynamo")
    parser.add_argument("--static-batch", action="store_true", help="fix the batch size at 1")
    arguments = parser.parse_args()
    print(path(arguments.name, arguments.exporter, dynamic_batch=not arguments.static_batch))


if __name__ == "__main__":
    main()

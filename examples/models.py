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

RESNETS = {"resnet18": "resnet18.a1_in1k", "resnet50": "resnet50.a1_in1k"}
NAMES = ("minilm", *RESNETS)
EXPORTERS = ("dynamo", "torchscript", "unfolded")


def path(name: str, exporter: str = "dynamo", *, dynamic_batch: bool = True) -> Path:
    """The ONNX file of a model in NAMES, downloaded or exported on first use.

    The other arguments concern the ResNets. "dynamo" is PyTorch's default exporter and
    "torchscript" its older one; "unfolded" is the older one with BatchNormalization left in.
    """
    if name == "minilm":
        return _download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jouleflow/models"
    folder = cache / f"{name}-{exporter}-{'dynamic' if dynamic_batch else 'static'}"
    model = folder / f"{name}.onnx"
    if not model.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            _export(RESNETS[name], Path(draft) / model.name, exporter, dynamic_batch)
            # The model goes last, so an interrupted export is never taken for a finished one.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.name == model.name):
                file.replace(folder / file.name)
    return model


def _download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file))


def _export(timm_name: str, file: Path, exporter: str, dynamic_batch: bool) -> None:
    import timm
    import torch

    # Standard output is kept for the path.
    with contextlib.redirect_stdout(sys.stderr), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        network = timm.create_model(timm_name, pretrained=True).eval()
        dynamo = exporter == "dynamo"
        torch.onnx.export(
            network,
            # A traced batch of 1 would be taken for a constant.
            (torch.zeros(2 if dynamic_batch else 1, 3, 224, 224),),
            file,
            input_names=["image"],
            output_names=["logits"],
            dynamo=dynamo,
            dynamic_shapes=({0: "batch"},) if dynamic_batch and dynamo else None,
            dynamic_axes={"image": {0: "batch"}} if dynamic_batch and not dynamo else None,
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

"""The shapes of MiniLM, ViT and the ResNets with seeded weights, so that nothing is downloaded."""

import runpy
import subprocess
import sys
import warnings
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAMES = ("minilm", "vit", "resnet18", "resnet50")
feeds = runpy.run_path(str(ROOT / "examples/models.py"))["feeds"]


def path(name):
    """Another process exports it, since PyTorch's cuDNN must not meet the plug-in's."""
    model = ROOT / "build/gpu-models" / f"{name}.onnx"
    if not model.exists():
        subprocess.run([sys.executable, __file__, name, model], check=True)
    return model


def network(name):
    import torch
    from torch import nn
    from torch.nn import functional

    class Layer(nn.Module):
        def __init__(self, width, norms_first):
            super().__init__()
            self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
            hidden = 4 * width
            self.mix = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
            self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
            self.width, self.norms_first = width, norms_first

        def attend(self, x, mask):
            shape = (x.shape[0], x.shape[1], 12, self.width // 12)
            heads = [part(x).view(shape).transpose(1, 2) for part in (self.q, self.k, self.v)]
            mixed = functional.scaled_dot_product_attention(*heads, mask)
            return self.out(mixed.transpose(1, 2).reshape(x.shape))

        def forward(self, x, mask=None):
            if self.norms_first:
                x = x + self.attend(self.first(x), mask)
                return x + self.mix(self.second(x))
            x = self.first(x + self.attend(x, mask))
            return self.second(x + self.mix(x))

    class MiniLM(nn.Module):
        def __init__(self):
            super().__init__()
            self.words, self.kinds, self.places = (nn.Embedding(n, 384) for n in (30522, 2, 512))
            self.norm = nn.LayerNorm(384)
            self.layers = nn.ModuleList(Layer(384, norms_first=False) for _ in range(6))

        def forward(self, ids, kept, kinds):
            places = self.places(torch.arange(ids.shape[1], device=ids.device))
            x = self.norm(self.words(ids) + self.kinds(kinds) + places)
            mask = (1 - kept[:, None, None].to(x.dtype)) * torch.finfo(x.dtype).min
            for layer in self.layers:
                x = layer(x, mask)
            return x

    class ViT(nn.Module):
        def __init__(self):
            super().__init__()
            self.patches = nn.Conv2d(3, 768, 16, 16)
            self.token, self.places = (nn.Parameter(torch.randn(1, n, 768)) for n in (1, 197))
            self.layers = nn.Sequential(*(Layer(768, norms_first=True) for _ in range(12)))
            self.norm, self.head = nn.LayerNorm(768), nn.Linear(768, 1000)

        def forward(self, image):
            patches = self.patches(image).flatten(2).transpose(1, 2)
            x = torch.cat([self.token.expand(image.shape[0], -1, -1), patches], 1) + self.places
            return self.head(self.norm(self.layers(x))[:, 0])

    torch.manual_seed(0)
    if not name.startswith("resnet"):
        return {"minilm": MiniLM, "vit": ViT}[name]().eval()
    import timm

    resnet = timm.create_model(name).eval()
    # A new block's last gain is 0, which would leave its convolutions multiplying for nothing.
    for module in resnet.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.any():
            nn.init.constant_(module.weight, 0.25)
    return resnet


def export(name, model):
    import torch

    example = feeds(name, batch=2, length=5)
    axes = {0: "batch", 1: "length"} if name == "minilm" else {0: "batch"}
    model.parent.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    torch.onnx.export(
        network(name),
        tuple(map(torch.from_numpy, example.values())),
        model.with_suffix(".draft"),
        input_names=list(example),
        dynamic_axes=dict.fromkeys(example, axes),
        dynamo=False,
        opset_version=20,
    )
    model.with_suffix(".draft").replace(model)


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))

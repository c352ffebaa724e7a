"""Small networks with the steps of the example models, spelt as their exporters spell them."""

import numpy as np

from support.onnx_models import floats, make_model, node


class Network:
    def __init__(self, **feeds):
        self.random = np.random.default_rng(0)
        self.nodes, self.constants = [], {}
        self.feeds = {
            name: floats(self.random, *feed) if isinstance(feed, tuple) else feed
            for name, feed in feeds.items()
        }

    def __call__(self, op_type, *inputs, outputs=1, **attributes):
        """Adds a node. An input that is not a name is a constant."""
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"c{len(self.constants)}")
            if not isinstance(value, str):
                self.constants[names[-1]] = np.float32(value) if type(value) is float else value
        results = [f"{op_type}{len(self.nodes)}" + "'" * i for i in range(outputs)]
        self.nodes.append(node(op_type, ",".join(names), ",".join(results), **attributes))
        return results[0] if outputs == 1 else results

    def weights(self, *shape, depth=1):
        return floats(self.random, *shape) / np.float32(depth**0.5)

    def linear(self, x, depth, width):
        product = self("MatMul", x, self.weights(depth, width, depth=depth))
        return self("Add", product, self.weights(width))

    def norm(self, x, width):
        return self("LayerNormalization", x, self.weights(width), self.weights(width))

    def conv(self, x, channels, filters, side, **attributes):
        weights = self.weights(filters, channels, side, side, depth=channels * side * side)
        return self("Conv", x, weights, self.weights(filters), **attributes)

    def batch_norm(self, x, channels):
        scale, shift, mean, spread = self.weights(4, channels)
        return self("BatchNormalization", x, scale, shift, mean, spread**2 + 1)

    def attention(self, x, mask, heads, head_width, clears_nan=False):
        width = heads * head_width

        def split(order):
            parts = self("Reshape", self.linear(x, width, width), [0, 0, heads, head_width])
            return self("Transpose", parts, perm=order)

        scores = self("MatMul", split([0, 2, 1, 3]), split([0, 2, 3, 1]))
        scores = self("Div", scores, 2 * head_width**0.5)
        weights = self("Softmax", self("Add", scores, mask) if mask else scores, axis=-1)
        if clears_nan:
            weights = self("Where", self("IsNaN", weights), 0.0, weights)
        mixed = self("Transpose", self("MatMul", weights, split([0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self("Reshape", mixed, [0, 0, width])

    def layer(self, x, mask, heads, head_width):
        width = heads * head_width
        attended = self.linear(self.attention(x, mask, heads, head_width), width, width)
        x = self.norm(self("Add", attended, x), width)
        hidden = self("Gelu", self.linear(x, width, 2 * width))
        return self.norm(self("Add", self.linear(hidden, 2 * width, width), x), width)

    def save(self, folder, *outputs):
        model = make_model(self.nodes, self.feeds, self.constants, outputs)
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        return folder / "model.onnx"


def sentences(batch, length, seed=0):
    """The last of several is wholly masked."""
    lengths = np.linspace(length, 0, batch).astype(int)[:, None]
    ids = np.random.default_rng(seed).integers(-50, 50, (batch, length))
    return {"ids": ids, "mask": (np.arange(length) < lengths).astype(np.int64)}


def text_encoder():
    net = Network(**sentences(3, 11))
    kept = net("Cast", net("Unsqueeze", "mask", [1, 2]), to=1)
    mask = net("Mul", net("Sub", 1.0, kept), np.finfo(np.float32).min)
    x = net.norm(net("Gather", net.weights(50, 32), "ids"), 32)
    return net, net.layer(net.layer(x, mask, 2, 16), mask, 2, 16)


def image_encoder():
    net = Network(image=(2, 3, 12, 12))
    patches = net("Reshape", net.conv("image", 3, 24, 4, strides=[4, 4]), [0, 24, 9])
    x = net("Concat", net.weights(2, 1, 24), net("Transpose", patches, perm=[0, 2, 1]), axis=1)
    x = net.layer(net("Add", x, net.weights(1, 10, 24)), None, 3, 8)
    first = net("Gather", x, np.int64(0), axis=1)
    return net, net("Gemm", first, net.weights(7, 24, depth=24), net.weights(7), transB=1)


def residual_network():
    net = Network(image=(2, 3, 17, 20))
    x = net.batch_norm(net.conv("image", 3, 8, 7, strides=[2, 2], pads=[3] * 4), 8)
    x = net("MaxPool", net("Relu", x), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    inner = net("Relu", net.conv(x, 8, 16, 3, strides=[2, 2], pads=[1] * 4))
    inner = net.batch_norm(net.conv(inner, 16, 16, 3, pads=[1] * 4), 16)
    x = net("Relu", net("Add", inner, net.conv(x, 8, 16, 1, strides=[2, 2])))
    pooled = net("Flatten", net("GlobalAveragePool", x))
    return net, net("Gemm", pooled, net.weights(10, 16, depth=16), net.weights(10), transB=1)

"""Train a small network in JAX on scikit-learn's digits. Each compiled step is one call.

jouleflow run examples/train_jax.py
"""

import jax
import jax.numpy as jnp
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

EPOCHS = 20
BATCH_SIZE = 64
LEARNING_RATE = 0.3

Layers = list[tuple[jax.Array, jax.Array]]


def make_layers(key: jax.Array, widths: list[int]) -> Layers:
    keys = jax.random.split(key, len(widths) - 1)
    return [
        (jax.random.normal(key, (inputs, outputs)) / inputs**0.5, jnp.zeros(outputs))
        for key, inputs, outputs in zip(keys, widths, widths[1:], strict=False)
    ]


def predict(layers: Layers, pixels: jax.Array) -> jax.Array:
    *hidden, (last_weights, last_bias) = layers
    for weights, bias in hidden:
        pixels = jax.nn.relu(pixels @ weights + bias)
    return pixels @ last_weights + last_bias


def loss_of(layers: Layers, pixels: jax.Array, labels: jax.Array) -> jax.Array:
    log_chances = jax.nn.log_softmax(predict(layers, pixels))
    return -jnp.take_along_axis(log_chances, labels[:, None], axis=1).mean()


@jax.jit
def train_step(layers: Layers, pixels: jax.Array, labels: jax.Array) -> tuple[Layers, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(layers, pixels, labels)
    return jax.tree.map(lambda value, slope: value - LEARNING_RATE * slope, layers, gradients), loss


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    train_pixels, test_pixels, train_labels, test_labels = train_test_split(
        pixels / 16, labels, test_size=0.2, random_state=0
    )

    layers = make_layers(jax.random.key(0), [64, 128, 10])
    for _ in range(EPOCHS):
        for start in range(0, len(train_pixels) - BATCH_SIZE + 1, BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            layers, loss = train_step(layers, train_pixels[batch], train_labels[batch])

    guesses = predict(layers, jnp.asarray(test_pixels)).argmax(axis=1)
    print(f"last loss: {loss.item()}")
    print(f"test accuracy: {jnp.mean(guesses == test_labels):.3f}")


if __name__ == "__main__":
    main()

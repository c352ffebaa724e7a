"""Train a small Keras network on scikit-learn's digits. It needs TensorFlow or another back end.

jouleflow run examples/train_keras.py
"""

import keras
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


def main() -> None:
    keras.utils.set_random_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    train_pixels, test_pixels, train_labels, test_labels = train_test_split(
        pixels / 16, labels, test_size=0.2, random_state=0
    )

    model = keras.Sequential(
        [keras.Input((64,)), keras.layers.Dense(128, activation="relu"), keras.layers.Dense(10)]
    )
    model.compile(
        optimizer=keras.optimizers.Adam(2e-3),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    model.fit(train_pixels, train_labels, epochs=30, batch_size=64, verbose=0)
    loss, accuracy = model.evaluate(test_pixels, test_labels, verbose=0)
    print(f"test loss: {loss}")
    print(f"test accuracy: {accuracy:.3f}")


if __name__ == "__main__":
    main()

import keras
import numpy as np
import slow_data

random = np.random.default_rng(0)


class Images(keras.utils.PyDataset):
    def __init__(self, count):
        super().__init__()
        self.images = random.random((count, 32, 32, 3), np.float32)

    def __len__(self):
        return -(-len(self.images) // 16)

    def __getitem__(self, index):
        images = self.images[16 * index : 16 * index + 16]
        slow_data.decode(len(images))
        return images, np.arange(len(images)) % 10


model = keras.Sequential(
    [
        keras.Input((32, 32, 3)),
        keras.layers.Conv2D(64, 3, activation="relu"),
        keras.layers.Conv2D(64, 3, activation="relu"),
        keras.layers.Flatten(),
        keras.layers.Dense(10, activation="softmax"),
    ]
)
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
saving = keras.callbacks.ModelCheckpoint("model.keras")
model.fit(Images(250), epochs=2, validation_data=Images(32), callbacks=[saving])

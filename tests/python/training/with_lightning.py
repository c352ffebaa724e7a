import importlib
import sys

import slow_data
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

pl = importlib.import_module(sys.argv[1])


class Images(Dataset):
    def __init__(self, count):
        self.images = torch.randn(count, 3, 32, 32)

    def __len__(self):
        return len(self.images)

    def __getitem__(self, index):
        slow_data.decode()
        return self.images[index], index % 10


class Classifier(pl.LightningModule):
    def __init__(self):
        super().__init__()
        convolutions = nn.Conv2d(3, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3), nn.ReLU()
        self.layers = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(64 * 28 * 28, 10))

    def training_step(self, batch):
        loss = nn.functional.cross_entropy(self.layers(batch[0]), batch[1])
        self.log("loss", loss)
        return loss

    def validation_step(self, batch):
        self.log("val_loss", nn.functional.cross_entropy(self.layers(batch[0]), batch[1]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


trainer = pl.Trainer(
    max_epochs=2, accelerator="cpu", accumulate_grad_batches=2, val_check_interval=0.5
)
loaders = DataLoader(Images(250), batch_size=16), DataLoader(Images(32), batch_size=16)
trainer.fit(Classifier(), *loaders, ckpt_path=sys.argv[2] if sys.argv[2:] else None)

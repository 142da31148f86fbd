"""Lightning's trainer. With several ranks, it builds DistributedDataParallel on a side stream."""

import os

import lightning
import torch
from small_models import batches, perceptron, sgd, train


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = perceptron()

    def training_step(self, batch):
        loss = self.model(batch).square().mean()
        self.log("loss", loss, on_epoch=True, sync_dist=True)
        return loss

    def configure_optimizers(self):
        return sgd(self)


class Synchronize(lightning.Callback):
    def on_train_start(self, trainer, module):
        torch.cuda.synchronize()


def fit(device, callbacks=None):
    if device == "cpu":
        return train(perceptron(), batches())
    rank, ranks = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    torch.manual_seed(rank)  # DistributedDataParallel gives every rank the first one's weights
    module = Regression()
    trainer = lightning.Trainer(
        accelerator="cuda",
        devices=ranks,
        max_epochs=1,
        callbacks=callbacks,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    rows = batches().flatten(0, 1)
    sampler = torch.utils.data.DistributedSampler(rows, ranks, rank, shuffle=False)
    loader = torch.utils.data.DataLoader(rows, 8 // ranks, sampler=sampler, pin_memory=True)
    trainer.fit(module, loader)
    return list(module.parameters())


def fit_after_a_sync(device):
    return fit(device, [Synchronize()])

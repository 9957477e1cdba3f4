"""Read the object's shape with Lightning, on every GPU there is, or on several CPU processes.

python examples/lightning_loop.py [STEPS [DEVICES]]
"""

import sys

import lightning
import torch
from torch import nn

import worldgen as wg
from worldgen.torch import stream


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        convolutions = [nn.Sequential(nn.Conv2d(channels, 16, 4, 2, 1), nn.ReLU()) for channels in (3, 16, 16)]
        self.network = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(16 * 4 * 4, 4))

    def training_step(self, batch: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        images, shapes = batch
        logits = self.network(images - 0.5)
        self.log("accuracy", (logits.argmax(dim=1) == shapes).float().mean(), prog_bar=True)
        return nn.functional.cross_entropy(logits, shapes)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 3e-3)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    devices = sys.argv[2] if len(sys.argv) > 2 else "auto"
    torch.manual_seed(0)

    data = wg.load("shapes3d", size=32).samples(10**9).select("image", "shape")
    trainer = lightning.Trainer(devices=devices, max_steps=steps, logger=False, enable_checkpointing=False)
    trainer.fit(Classifier(), stream(data, 64))
    if trainer.is_global_zero:
        print(f"accuracy on the last batch: {trainer.callback_metrics['accuracy']:.2f}")

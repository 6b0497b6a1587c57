"""The paper's rivals to the VAE: PCA, an autoencoder, two adversarial ones, and ClusterGAN.

The paper names them and gives no layers or losses, so these are our reconstructions. All the
networks have the small VAE's layers, code length, steps, batches and reflections, and all the
autoencoders have its likelihood.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from morphoscale.arrays import Bools, Floats, Pixels
from morphoscale.latent.names import CODE_LENGTHS, Kind
from morphoscale.latent.networks import decoder, encoder, in_batches, reflected, seeded
from morphoscale.latent.training import Schedule, fit, hold_out
from morphoscale.latent.vae import PLANES, Vae

LENGTH = CODE_LENGTHS["small"]
COMPONENTS = 4
GAN_LEARNING_RATE = 2e-4
"""With betas (0.5, 0.999), as is usual for adversarial training."""


class Task:
    """One kind of picture of one data set. Methods learn from the `training` cells alone."""

    def __init__(
        self, kind: Kind, pictures: Pixels, training: Bools, schedule: Schedule, device: str
    ) -> None:
        self.pictures, self.training, self.schedule = pictures, pictures[training], schedule
        self.device = torch.device(device)
        self.validation = hold_out(np.arange(len(self.training)), schedule.seed)
        self.vae = Vae(kind, "small", schedule.seed).to(device)
        self.vae.measure_spread(self.training)
        self.pool = self.vae.inputs(torch.tensor(self.training, device=device))
        self.generator = torch.Generator(device).manual_seed(schedule.seed)

    def pair(self, planes: int | None = None) -> list[nn.Module]:
        """An encoder and a decoder, which by default draws what the VAE's does."""
        with seeded(self.schedule.seed):
            pair = (
                encoder("small", LENGTH),
                decoder("small", LENGTH, planes or PLANES[self.vae.kind]),
            )
        return [network.to(self.device) for network in pair]

    def judge(self, build: Callable[[], nn.Module]) -> nn.Module:
        with seeded(self.schedule.seed + 1):
            return build().to(self.device)

    def batches(self) -> Iterator[tuple[int, Tensor]]:
        pool = self.pool[torch.from_numpy(~self.validation)]
        for step in range(self.schedule.steps):
            yield step, pool[self.choices(len(pool), self.schedule.batch)]

    def choices(self, among: int, *shape: int) -> Tensor:
        return torch.randint(among, shape, generator=self.generator, device=self.device)

    def noise(self, length: int) -> Tensor:
        shape = self.schedule.batch, length
        return torch.randn(shape, generator=self.generator, device=self.device)

    def codes(self, encode: Callable[[Tensor], Tensor]) -> Floats:
        return in_batches(lambda batch: encode(self.vae.inputs(batch)), self.pictures, self.device)


def vae(task: Task) -> Floats:
    task.vae.learn(task.training, task.validation, task.schedule)
    return task.vae.encode(task.pictures)


def pca(task: Task) -> Floats:
    with seeded(task.schedule.seed):
        _, _, axes = torch.pca_lowrank(task.pool.flatten(1).cpu(), 2 * LENGTH, niter=4)
    return task.codes(lambda batch: batch.flatten(1) @ axes[:, :LENGTH].to(task.device))


def autoencoder(task: Task) -> Floats:
    encode, decode = task.pair()

    def loss(rows: Tensor, generator: torch.Generator) -> Tensor:
        truth = task.pool[rows]
        return task.vae.error(decode(encode(reflected(truth, generator))), truth)

    fit(nn.ModuleList([encode, decode]), loss, task.validation, task.schedule)
    return task.codes(encode)


def adversarial(task: Task, components: int) -> Floats:
    """An autoencoder whose codes must pass for draws from a mixture of unit Gaussians."""
    (encode, decode), judge = task.pair(), task.judge(_code_judge)
    drawing = torch.optim.AdamW([*encode.parameters(), *decode.parameters()], fused=True)
    judging, fooling = _adversarial_adam(judge.parameters()), _adversarial_adam(encode.parameters())
    means = 4 * (components > 1) * torch.eye(components, LENGTH, device=task.device)
    for step, truth in task.batches():
        shown = reflected(truth, task.generator)
        drawing.param_groups[0]["lr"] = task.schedule.rate(step)
        _descend(drawing, task.vae.error(decode(encode(shown)), truth))
        codes = encode(shown)
        prior = means[task.choices(components, len(truth))] + task.noise(LENGTH)
        _descend(judging, _doubt(judge(prior)) + _doubt(-judge(codes.detach())))
        # The adversarial steps fade with the others, or they would undo the last of them.
        share = task.schedule.rate(step) / task.schedule.learning_rate
        fooling.param_groups[0]["lr"] = GAN_LEARNING_RATE * share
        _descend(fooling, _doubt(judge(codes)))
    return task.codes(encode)


def cluster_gan(task: Task) -> Floats:
    """A generator of pictures from noise and a one-hot class, and an encoder that recovers both."""
    (encode, generate), judge = task.pair(planes=1), task.judge(partial(encoder, "small", 1))
    making = _adversarial_adam([*encode.parameters(), *generate.parameters()])
    judging = _adversarial_adam(judge.parameters())
    split = [LENGTH - COMPONENTS, COMPONENTS]
    for _, truth in task.batches():
        classes, noise = task.choices(COMPONENTS, len(truth)), task.noise(split[0])
        made = generate(torch.cat([noise, functional.one_hot(classes, COMPONENTS)], dim=1))
        made = made.sigmoid() if task.vae.kind == "mask" else made
        _descend(judging, _doubt(judge(truth)) + _doubt(-judge(made.detach())))
        guess, logits = encode(reflected(made, task.generator)).split(split, dim=1)
        recovery = functional.mse_loss(guess, noise) + functional.cross_entropy(logits, classes)
        _descend(making, _doubt(judge(made)) + recovery)

    def code(batch: Tensor) -> Tensor:
        guess, logits = encode(batch).split(split, dim=1)
        return torch.cat([guess, logits.softmax(dim=1)], dim=1)

    return task.codes(code)


def _code_judge() -> nn.Module:
    hidden = (nn.Linear(LENGTH, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(256, 1))


def _doubt(logits: Tensor) -> Tensor:
    """The loss of a judge whose `logits` should all say "real"."""
    return functional.softplus(-logits).mean()


def _adversarial_adam(parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameters, GAN_LEARNING_RATE, betas=(0.5, 0.999), fused=True)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    parameters = optimiser.param_groups[0]["params"]
    optimiser.zero_grad()
    loss.backward(inputs=parameters)
    nn.utils.clip_grad_norm_(parameters, 1.0)
    optimiser.step()


METHODS: dict[str, Callable[[Task], Floats]] = {
    "VAE": vae,
    "PCA": pca,
    "AE": autoencoder,
    "1xAAE": partial(adversarial, components=1),
    "4xAAE": partial(adversarial, components=COMPONENTS),
    "ClusterGAN": cluster_gan,
}

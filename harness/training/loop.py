"""The training loop."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object
from filelock import FileLock, Timeout
from torch import nn

from .. import console, devices, files, networks, registry, weights
from ..acceleration import for_training
from ..api import Method, Network, Recognizer
from ..data.tensors import to_float, with_mask
from ..errors import TrainingError
from ..evaluation.calls import super_resolve
from ..layers.identity import start_near_identity
from ..spec import Spec
from . import monitor, optimizers, recipes
from .batches import Batches
from .objective import Batch, Objective
from .state import Progress, State
from .text_focus import TextFocus

SECONDS_BETWEEN_SAVES = 60.0


def train(
    spec: Spec,
    data: Path,
    out: Path | None = None,
    recipe: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
) -> Path:
    """Train a method or a recognizer, or go on with a run that was stopped. Returns the weights' file."""
    kind: type[Network] = Recognizer if spec.target in registry.names(Recognizer) else Method
    descriptor = registry.find(kind, spec)
    name = recipe or ("paper" if kind is Method else "bundled")
    chosen = recipes.choose(name, descriptor, overrides or {})
    built = networks.build(descriptor, spec, spec.options.get("weights"), chosen.options, chosen.seed)
    if not any(parameter.requires_grad for parameter in built.module.parameters()):
        raise TrainingError(f"{spec.target} has no parameters; expected a network to train")
    trainer = Trainer(built, data, name, chosen, out or Path("runs", files.slug(spec.name)), devices.choose(device))
    trainer.folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(trainer.folder / f".lock{trainer.accelerator.process_index or ''}", timeout=0):
            trainer.run()
    except Timeout:
        raise TrainingError(f"another run is training in {trainer.folder}; expected another --out") from None
    return trainer.weights


class Trainer:
    def __init__(
        self, built: networks.Built, data: Path, name: str, recipe: recipes.Recipe, folder: Path, device: torch.device
    ) -> None:
        self.built, self.recipe, self.folder, self.device = built, recipe, folder, device
        self.weights = folder / f"{files.slug(built.name)}.safetensors"
        self.is_method = isinstance(built.descriptor, Method)
        self.metric = "held-out SSIM" if self.is_method else "held-out accuracy"
        unused = DistributedDataParallelKwargs(find_unused_parameters=True)
        self.accelerator = Accelerator(cpu=device.type == "cpu", device_placement=False, kwargs_handlers=[unused])
        if recipe.batch_size % self.accelerator.num_processes:
            raise TrainingError(f"batch_size is {recipe.batch_size}; expected a multiple of the processes")
        self.batches = Batches(data, recipe, with_lr=self.is_method)
        samples = recipe.samples or recipe.epochs * len(self.batches.pairs)
        self.steps = math.ceil(samples / recipe.batch_size)
        self.about = self._provenance(name)
        self.objective = self._objective()
        self.optimizer = optimizers.create(self.objective, recipe)
        identity = {"network": built.spec.target, "options": repr(built.options), **self.about}
        self.state = State(folder / "state.pt", identity, self.objective, self.optimizer)
        self.progress = Progress()

    def _objective(self) -> nn.Module:
        built, recipe = self.built, self.recipe
        if not self.is_method and built.descriptor.objective is None:
            raise TrainingError(f"{built.name} declares no objective; expected a trainable recognizer")
        if recipe.teacher and built.descriptor.objective:
            raise TrainingError(f"{built.name} has a training step of its own; expected no teacher")
        torch.manual_seed(recipe.seed)
        if recipe.near_identity and built.checkpoint is None:
            start_near_identity(built.module)
        create = TextFocus if recipe.teacher else built.descriptor.objective or Objective
        objective = for_training(create(built.module, recipe).to(self.device))
        if self.is_method:
            lr = to_float(self.batches.held_out.lr[:2]).to(self.device)
            with torch.no_grad():
                try:
                    super_resolve(built.module.eval(), lr, built.mask)
                except RuntimeError:  # the network relies on the usual memory layout
                    for weight in objective.parameters():
                        weight.data = weight.data.clone(memory_format=torch.contiguous_format)
        return objective

    def _provenance(self, name: str) -> dict[str, Any]:
        """How the weights were made, without this machine's paths."""
        batches, start = self.batches, self.built.checkpoint
        sources = [f"{batches.source.name} ({len(batches.pairs):,} pairs)"] if batches.photographs else []
        generator = batches.generator
        teacher = Spec.parse(self.recipe.teacher).target if self.recipe.teacher else None
        return {
            "data": " + ".join(sources + (["generated words"] if batches.generated else [])),
            "data_fingerprint": batches.source.fingerprint,
            "font_families": len(generator.families) if generator else 0,
            "words": len(generator.vocabulary.words) if generator else 0,
            "samples": self.steps * self.recipe.batch_size,
            "recipe": name,
            "settings": self.recipe.model_dump(mode="json", exclude={"fonts", "words", "teacher", "seed"}),
            "seed": self.recipe.seed,
            "teacher": teacher,
            "started_from": {"sha256": files.sha256(start.path), **start.training} if start else None,
        }

    def run(self) -> None:
        self._resume()
        progress, recipe = self.progress, self.recipe
        if recipe.precision == "bfloat16" and devices.emulates_bfloat16(self.device):
            console.say("this processor emulates bfloat16; a new run with --set precision=float32 is much faster")
        model = self.accelerator.prepare(self.objective)
        validate_at = {math.ceil(self.steps * (i + 1) / recipe.validations) for i in range(recipe.validations)}
        saved = time.monotonic()
        self._training_mode()
        with console.progress(self.built.name, self.steps, progress.step) as advance:
            while progress.step < self.steps:
                if progress.step + 1 == min(validate_at):  # so that a run's weights never exist without its state
                    self._save_state()
                rate = optimizers.set_learning_rate(self.optimizer, recipe, progress.step, self.steps)
                progress.losses.append(self._step(model))
                progress.step += 1
                validating = progress.step in validate_at
                if validating or progress.step % max(1, self.steps // 200) == 0:
                    self._log(rate, validating)
                if validating or time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
                    self._save_state()
                    saved = time.monotonic()
                advance(1)
        self.accelerator.wait_for_everyone()

    def _training_mode(self) -> None:
        self.objective.train()
        for part in self.built.module.modules() if self.recipe.freeze_norms else ():
            if isinstance(part, nn.BatchNorm2d):
                part.eval()

    def _step(self, model: nn.Module) -> float:
        accelerator, step = self.accelerator, self.progress.step
        whole, share = self.batches(step), slice(accelerator.process_index, None, accelerator.num_processes)
        lr, hr = (images[share].to(self.device) for images in (whole.lr, whole.hr))
        if self.built.mask:
            lr, hr = with_mask(lr), with_mask(hr)
        torch.manual_seed(hash((self.recipe.seed, step, accelerator.process_index)))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.precision == "bfloat16"):
            loss = model(Batch(lr, hr, whole.labels[share]))
        accelerator.backward(loss * self.recipe.loss_scale)
        norm = nn.utils.clip_grad_norm_(self.objective.parameters(), self.recipe.clip, foreach=True)
        value = float(accelerator.reduce(loss.detach(), "mean"))
        if not math.isfinite(value + float(norm)):
            raise TrainingError(
                f"the loss or its gradient is not finite at step {step + 1}; try a lower learning_rate or "
                f"precision=float32. What was saved in {self.folder} is intact"
            )
        self.optimizer.step()
        self.optimizer.zero_grad()
        return value

    def _log(self, rate: float, validating: bool) -> None:
        progress, samples = self.progress, self.progress.step * self.recipe.batch_size
        loss = sum(progress.losses) / len(progress.losses)
        progress.losses.clear()
        if not self.accelerator.is_main_process:
            return
        score = self._validate() if validating else math.nan
        progress.log.append({"step": progress.step, "samples": samples, "rate": rate, "loss": loss, "score": score})
        if validating:
            console.say(f"{self.built.name}: {samples:,} samples, loss {loss:.4g}, {self.metric} {score:.4f}")
            monitor.write_log(self.folder, progress.log, self.metric)
            self._keep_best(score, samples)

    def _keep_best(self, score: float, samples: int) -> None:
        """The file states the samples so far, not the budget: the run may never finish."""
        if score > self.progress.best or not self.weights.exists():
            self.progress.best = score
            choice = {"samples": samples, "chosen_at": samples, "chosen_by": self.metric, "score": round(score, 4)}
            options = self.built.options | ({"mask": self.built.mask} if self.is_method else {})
            about = self.about | choice | {"subset_fingerprints": self.batches.fingerprints}
            weights.save(self.weights, self.built.module, options, about, self.recipe.half)
        else:
            earlier = weights.read(self.weights)
            earlier.training["samples"] = samples
            weights.write(earlier)

    def _validate(self) -> float:
        network, pairs = self.built.module.eval(), self.batches.held_out
        if self.is_method:
            score = monitor.validate_method(network, self.built.mask, pairs, self.device, self.folder / "samples.png")
        else:
            score = monitor.validate_recognizer(network, pairs, self.device)
        self._training_mode()
        return score

    def _save_state(self) -> None:
        if self.accelerator.is_main_process:
            self.state.save(self.progress)

    def _resume(self) -> None:
        if self.state.file.exists():
            self.progress = self.state.restore()
            console.say(f"{self.built.name}: resuming at step {self.progress.step} of {self.steps}")
        elif self.weights.exists():
            raise TrainingError(f"{self.weights} would be replaced by a new run; move it, or give another --out")
        if len(set(gather_object([self.progress.step]))) > 1:
            raise TrainingError(f"the processes differ on {self.state.file}; expected an --out that all machines share")
        if self.progress.step == self.steps and not self.weights.exists():
            raise TrainingError(
                f"the run in {self.folder} has finished, but {self.weights.name} is missing; "
                "put it back, or give another --out"
            )

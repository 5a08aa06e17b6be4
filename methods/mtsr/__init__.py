"""MTSR: Honda et al., "Multi-Task Learning for Scene Text Image Super-Resolution with Multiple Transformers"."""

from itertools import combinations

from torch import Tensor
from torch.nn import functional as F

from harness import Citation, Method
from harness.api import LR_SIZE
from harness.training.objective import Batch, Objective

from .. import WEIGHTS
from .network import MTSR

_MODULES = ("blstm", "fet", "fst")


class MultiTaskObjective(Objective):
    """Eq. 15. The reconstruction's target is HR reduced to 16x64."""

    def forward(self, batch: Batch) -> Tensor:
        outputs = self.network(batch.lr)
        if isinstance(outputs, Tensor):
            return self.pixel_loss(outputs, batch.hr)
        small = F.interpolate(batch.hr, LR_SIZE, mode="bicubic", antialias=True).clamp(0, 1)
        weight = self.network.reconstruction_weight
        return (1 - weight) * self.pixel_loss(outputs[0], batch.hr) + weight * self.pixel_loss(outputs[1], small)


METHOD = Method(
    MTSR,
    "MTSR",
    WEIGHTS / "mtsr.safetensors",
    Citation(
        "Honda, K. and Kurematsu, M. and Fujita, H. and Selamat, A.",
        "Multi-Task Learning for Scene Text Image Super-Resolution with Multiple Transformers",
        "Electronics",
        2022,
    ),
    note="reimplemented from the paper",
    recipe={"loss": "mse+gradient", "learning_rate": 2e-4, "batch_size": 16, "epochs": 300},
    objective=MultiTaskObjective,
    studies={
        "mtsr-modules": {
            "+".join(used).upper(): {module: False for module in _MODULES if module not in used}
            for count in (1, 2, 3)
            for used in combinations(_MODULES, count)
        },
        "mtsr-loss": {
            f"SR {1 - weight:.1f}, Rec {weight:.1f}": {"blstm": False, "fet": False, "reconstruction_weight": weight}
            for weight in (1.0, 0.8, 0.6, 0.5, 0.4, 0.2, 0.0)
        },
        "mtsr-position": {"APE": {}, "RPE-Euclidean": {"position": "euclidean"}, "RPE-Cross": {"position": "cross"}},
        "mtsr-wiring": {"(a)": {"wiring": "a"}, "(b)": {}, "(c)": {"wiring": "c"}},
    },
)

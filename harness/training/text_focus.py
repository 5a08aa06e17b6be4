"""The text-focus loss: Chen et al., "Scene Text Telescope", CVPR 2021, with any attention recognizer."""

from torch import Tensor, nn
from torch.nn import functional as F

from .. import networks
from ..api import Recognizer
from ..errors import SpecError
from ..recognizers.decoder import AttentionRecognizer
from ..recognizers.objectives import encode
from ..spec import Spec
from .objective import Batch, Objective
from .recipes import Recipe


class TextFocus(Objective):
    """Pixels + 10 x L1 between the teacher's attention on SR and on HR + 0.0005 x its cross-entropy."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        teacher = networks.load(Recognizer, Spec.parse(recipe.teacher or "")).module
        if not isinstance(teacher, AttentionRecognizer):
            raise SpecError(f"the teacher {recipe.teacher} has no attention; expected an ASTER or a MORAN")
        self.teacher = teacher.requires_grad_(False)

    def train(self, mode: bool = True) -> TextFocus:
        super().train(mode)
        self.teacher.eval()
        for part in self.teacher.modules():
            if isinstance(part, nn.LSTM):  # cuDNN has no backward pass in eval mode; there is no dropout
                part.train(mode)
        return self

    def forward(self, batch: Batch) -> Tensor:
        output = self.network(batch.lr)
        output = (output[0] if isinstance(output, tuple | list) else output).float()
        targets = encode(batch.labels, self.teacher.end, output.device)
        logits, attention = self.teacher.decoder(self.teacher.encode(output[:, :3]), targets)
        _, wanted = self.teacher.decoder(self.teacher.encode(batch.hr[:, :3]), targets)
        position = F.l1_loss(attention[targets >= 0], wanted[targets >= 0])
        content = F.cross_entropy(logits.float().mT, targets)
        return self.pixel_loss(output, batch.hr) + 10 * position + 0.0005 * content

"""SRResNet: Ledig et al., "Photo-Realistic Single Image Super-Resolution Using a GAN", CVPR 2017."""

from torch import nn

from harness import Citation, Method
from harness.layers import skeleton
from harness.layers.blocks import NormalisedBlock

from . import WEIGHTS


def build(mask: bool = False, stn: bool = False, blocks: int = 5) -> nn.Module:
    """TextZoom's version has 5 blocks; the paper's has 16."""
    body = [NormalisedBlock(skeleton.WIDTH, nn.PReLU()) for _ in range(blocks)]
    return skeleton.Skeleton(body, nn.PReLU(), mask, stn)


METHOD = Method(
    build,
    "SRResNet",
    WEIGHTS / "srresnet.safetensors",
    Citation(
        "Ledig, Christian and Theis, Lucas and Huszár, Ferenc and Caballero, Jose and others",
        "Photo-Realistic Single Image Super-Resolution Using a Generative Adversarial Network",
        "IEEE Conference on Computer Vision and Pattern Recognition",
        2017,
    ),
    renames=skeleton.RENAMES,
    read_options=skeleton.read_options,
)

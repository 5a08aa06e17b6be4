"""Under autocast, cuDNN runs recurrent layers in float16, in which small gradients vanish. These stay in float32."""

from typing import Any

import torch
from torch import nn


def _in_float32(forward: Any, input: Any, hx: Any) -> Any:
    if not torch.is_autocast_enabled("cuda"):
        return forward(input, hx)
    if hx is not None:
        hx = hx.float() if isinstance(hx, torch.Tensor) else tuple(part.float() for part in hx)
    with torch.autocast("cuda", enabled=False):
        return forward(input.float(), hx)


class Float32GRU(nn.GRU):
    @staticmethod
    def suits(layer: Any) -> bool:
        return True

    def forward(self, input: Any, hx: Any = None) -> Any:
        return _in_float32(super().forward, input, hx)


class Float32LSTM(nn.LSTM):
    @staticmethod
    def suits(layer: Any) -> bool:
        return True

    def forward(self, input: Any, hx: Any = None) -> Any:
        return _in_float32(super().forward, input, hx)

"""Products with a constant sparse matrix. `embedding_bag` takes half the time of a sparse product."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F


class _Rows(NamedTuple):
    """A matrix in compressed rows."""

    columns: Tensor
    starts: Tensor
    values: Tensor

    @staticmethod
    def of(rows: Tensor, columns: Tensor, values: Tensor) -> _Rows:
        order, counts = rows.argsort(stable=True), rows.bincount()
        return _Rows(columns[order].int(), (counts.cumsum(0) - counts).int(), values[order])


class Sparse(NamedTuple):
    """A matrix and its transpose. Neither may end in an empty row."""

    rows: _Rows
    columns: _Rows

    @staticmethod
    def of(rows: Tensor, columns: Tensor, values: Tensor, dtype: torch.dtype) -> Sparse:
        return Sparse(_Rows.of(rows, columns, values.to(dtype)), _Rows.of(columns, rows, values.to(dtype)))

    def transpose(self) -> Sparse:
        return Sparse(self.columns, self.rows)

    def __call__(self, x: Tensor) -> Tensor:
        """The product with `x`, read as a table with a row for each column."""
        return _Product.apply(x.reshape(len(self.columns.starts), -1), self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Sparse) -> Tensor:
        ctx.matrix, (columns, starts, values) = matrix, matrix.rows
        return F.embedding_bag(columns, x.detach().contiguous(), starts, mode="sum", per_sample_weights=values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.transpose()(gradient), None

"""The layers that QARI adds to an encoder."""

import torch
from torch import Tensor, nn


class CharCNN(nn.Module):
    """`c = W max_k relu(conv(embed(characters)))_k`, the maximum taken over real characters."""

    def __init__(self, *, buckets: int, dim: int, filters: int, width: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(buckets, dim, padding_idx=0)
        # A linear layer over unfolded windows is the same convolution, and a CPU does not compile
        # a new kernel for it each time the number of words changes.
        self.convolution = nn.Linear(dim * width, filters)
        self.projection = nn.Linear(filters, hidden)
        self.width = width

    def forward(self, spellings: Tensor) -> Tensor:
        """[words, characters], right-aligned and padded with 0 -> [words, hidden]."""
        padded = nn.functional.pad(spellings, ((self.width - 1) // 2, self.width // 2))
        real = spellings > 0
        features = self.convolution(
            self.embedding(padded.unfold(1, self.width, 1)[real]).flatten(1)
        )
        word = real.nonzero()[:, :1].expand_as(features)
        # Starting the maximum from zero is the ReLU.
        pooled = features.new_zeros(len(spellings), features.shape[1])
        return self.projection(pooled.scatter_reduce(0, word, features, "amax"))


class GatedFusion(nn.Module):
    """`g = sigmoid(W [h; c] + b)` and `f = g * h + (1 - g) * c`, all [..., hidden]."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * hidden, hidden)

    def forward(self, semantic: Tensor, characters: Tensor) -> tuple[Tensor, Tensor]:
        """Return the fused vectors and the gate."""
        gate = torch.sigmoid(self.gate(torch.cat([semantic, characters], dim=-1)))
        return gate * semantic + (1 - gate) * characters, gate

"""An example variant: coattention with a gate on the attended question. See docs/adding-a-variant.md."""

from allennlp.common import Lazy
from allennlp.modules import MatrixAttention
from torch import Tensor, nn

from squad2_plugins.plugin.modules.fusion import Coattended, Coattention, Fusion
from squad2_plugins.plugin.modules.pair import Pair


@Fusion.register("gated")
class GatedCoattention(Coattention):
    """G = [C; A; C*A; C*B; sigmoid(W (C*A)) * A]"""

    num_blocks = 5

    def __init__(self, encoding_dim: int, similarity: Lazy[MatrixAttention]) -> None:
        super().__init__(encoding_dim, similarity)
        self.gate = nn.Linear(encoding_dim, encoding_dim)

    def blocks(self, pair: Pair, first: Coattended) -> list[Tensor]:
        gate = self.gate(pair.passage * first.attended).sigmoid()
        return [*super().blocks(pair, first), gate * first.attended]

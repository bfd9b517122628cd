"""A BERT-family encoder written out as an ONNX graph.

Writing the nodes directly takes seconds where tracing and then quantising takes minutes, and lets
the three attention projections share one multiplication. `conversion` checks the result against
torch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..processor import cpu_has_vnni
from .quantization import Ranges, quantize

FLOAT, HALF, INT = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64
TOKENS = ["batch", "tokens"]


class Graph:
    """Collects nodes. An operand is the name of a value, or a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, kind: int, shape: Sequence[str | int]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.many(1, operator, *operands, **attributes)[0]

    def many(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        outputs = [f"{operator}_{len(self._nodes)}_{n}" for n in range(count)]
        names = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def _name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = as_array(operand)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def finish(self, **outputs: tuple[str, int, Sequence[str | int]]) -> onnx.ModelProto:
        for name, (value, _, _) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [name]))
        results = [helper.make_tensor_value_info(name, *spec[1:]) for name, spec in outputs.items()]
        graph = helper.make_graph(self._nodes, "qari", self._inputs, results, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def as_array(value: Any) -> np.ndarray:
    return value.detach().numpy() if hasattr(value, "detach") else np.asarray(value)


class EncoderGraphs:
    """Writes a float32 torch encoder; with `ranges`, its large multiplications are int8."""

    def __init__(self, encoder: Any, ranges: Ranges | None, *, portable: bool = False) -> None:
        self.encoder, self.ranges = encoder, ranges
        self.hidden = encoder.config.hidden_size
        self.paired = portable or not cpu_has_vnni()

    def pooled(self, pooling: str, head: Sequence[tuple[Any, bool]]) -> onnx.ModelProto:
        """Embeddings to states, pooled by "cls", "mean" or "none", then through `head`.

        `head` is linear layers, each with whether a tanh follows it.
        """
        g = Graph()
        mask = g.input("attention_mask", INT, TOKENS)
        layers = self.encoder.encoder.layer
        states = self._layers(g, layers, self._first(g, mask), mask, first_only=pooling == "cls")
        if pooling == "cls":
            states = g("Gather", states, 0, axis=1)
        elif pooling == "mean":
            real = g("Unsqueeze", g("Cast", mask, to=FLOAT), [2])
            total, count = (
                g("ReduceSum", x, [1], keepdims=0) for x in (g("Mul", states, real), real)
            )
            states = g("Div", total, count)
        for layer, squashed in head:
            states = self._dense(g, states, layer)
            states = g("Tanh", states) if squashed else states
        shape = [*TOKENS, "width"] if pooling == "none" else ["batch", "width"]
        return g.finish(result=(states, FLOAT, shape))

    def _first(self, g: Graph, mask: str) -> str:
        """The first layer's input, from word embeddings that the caller has looked up."""
        words = g("Cast", g.input("states", HALF, [*TOKENS, self.hidden]), to=FLOAT)
        return self._embed(g, words, mask, g.input("token_type_ids", INT, TOKENS))

    def _embed(self, g: Graph, words: str, mask: str, types: str) -> str:
        tables = self.encoder.embeddings
        # RoBERTa's first position follows its padding id; BERT's is 0.
        positions = g("Add", g("CumSum", mask, 1), getattr(tables, "padding_idx", -1))
        states = g("Add", words, g("Gather", tables.position_embeddings.weight, positions))
        states = g("Add", states, g("Gather", tables.token_type_embeddings.weight, types))
        return self._norm(g, states, tables.LayerNorm)

    def _layers(
        self, g: Graph, layers: Sequence[Any], states: str, mask: str, *, first_only: bool = False
    ) -> str:
        """With `first_only`, the last layer computes only the first token's state."""
        heads = self.encoder.config.num_attention_heads
        size = self.hidden // heads
        hidden_keys = g("Mul", g("Sub", g("Cast", mask, to=FLOAT), 1.0), 1e4)
        hidden_keys = g("Unsqueeze", hidden_keys, [1, 2])
        for layer in layers:
            own, after = layer.attention.self, layer.attention.output
            joined = self._linear(g, states, own.query, own.key, own.value)
            query, key, value = (
                g("Transpose", g("Reshape", part, [0, 0, heads, size]), perm=order)
                for part, order in zip(
                    g.many(3, "Split", joined, axis=2, num_outputs=3),
                    ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]),
                    strict=True,
                )
            )
            scores = g("Add", g("Mul", g("MatMul", query, key), size**-0.5), hidden_keys)
            mixed = g("MatMul", g("Softmax", scores, axis=3), value)
            mixed = g("Reshape", g("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, self.hidden])
            if first_only and layer is layers[-1]:
                mixed, states = (g("Slice", x, [0], [1], [1]) for x in (mixed, states))
            states = g("Add", self._linear(g, mixed, after.dense), states)
            states = self._norm(g, states, after.LayerNorm)
            inner = g("Gelu", self._linear(g, states, layer.intermediate.dense))
            states = g("Add", self._linear(g, inner, layer.output.dense, centred=False), states)
            states = self._norm(g, states, layer.output.LayerNorm)
        return states

    def _linear(self, g: Graph, x: str, *layers: Any, centred: bool = True) -> str:
        weight = np.concatenate([as_array(layer.weight) for layer in layers]).T
        bias = np.concatenate([as_array(layer.bias) for layer in layers])
        if self.ranges is None:
            return g("Add", g("MatMul", x, weight), bias)
        q = quantize(weight, bias, self.ranges[layers[0]], centred=centred, paired=self.paired)
        x = g("Mul", g("Sub", x, q.shift) if centred else x, q.gain)
        zero = np.uint8(q.zero_point)
        x = g("DequantizeLinear", g("QuantizeLinear", x, 1.0, zero), 1.0, zero)
        zeros = np.zeros(len(bias), dtype=np.int8)
        restored = g("DequantizeLinear", q.weight, q.weight_scale, zeros, axis=1)
        return g("Add", g("MatMul", x, restored), q.bias)

    def _dense(self, g: Graph, x: str, layer: Any) -> str:
        return g("Add", g("MatMul", x, layer.weight.T), layer.bias)

    def _norm(self, g: Graph, x: str, norm: Any) -> str:
        return g("LayerNormalization", x, norm.weight, norm.bias, epsilon=norm.eps)

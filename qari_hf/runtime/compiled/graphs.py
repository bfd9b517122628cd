"""A BERT-family reader written out as ONNX graphs: in stages for skimming, or whole for export.

Writing the nodes directly takes seconds where tracing and then quantising takes minutes, and lets
the three attention projections share one multiplication. `conversion` checks the result against
torch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...hub.spelling import OPENS, SPECIAL
from .quantization import Ranges, quantize

_FLOAT, _HALF, _INT = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64
_TOKENS = ["batch", "tokens"]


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
        array = _array(operand)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name

    def finish(self, **outputs: tuple[str, int, Sequence[str | int]]) -> onnx.ModelProto:
        for name, (value, _, _) in outputs.items():
            self._nodes.append(helper.make_node("Identity", [value], [name]))
        results = [helper.make_tensor_value_info(name, *spec[1:]) for name, spec in outputs.items()]
        graph = helper.make_graph(self._nodes, "qari", self._inputs, results, self._constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def _array(value: Any) -> np.ndarray:
    return value.detach().numpy() if hasattr(value, "detach") else np.asarray(value)


class ReaderGraphs:
    """Writes a float32 torch reader; with `ranges`, its large multiplications are int8."""

    def __init__(self, model: Any, ranges: Ranges | None, weight_limit: int = 127) -> None:
        self.model, self.ranges, self.weight_limit = model, ranges, weight_limit
        self.encoder = model.base_model
        self.hidden = self.encoder.config.hidden_size
        self.spelt = hasattr(model, "char_cnn")

    def stages(self) -> list[onnx.ModelProto]:
        """One graph for the layers up to each skim gate, one for the rest, and one for the head."""
        layers = self.encoder.encoder.layer
        cuts = [0, *getattr(self.model.config, "skim_layers", ()), len(layers)]
        graphs = []
        for n in range(len(cuts) - 1):
            g, outputs = Graph(), {}
            mask = g.input("attention_mask", _INT, _TOKENS)
            shape: list[str | int] = [*_TOKENS, self.hidden]
            if n:
                states = g.input("states", _FLOAT, shape)
            else:
                words = g("Cast", g.input("states", _HALF, shape), to=_FLOAT)
                states = self._embed(g, words, mask, g.input("token_type_ids", _INT, _TOKENS))
            states = self._layers(g, layers[cuts[n] : cuts[n + 1]], states, mask)
            outputs["result"] = states, _FLOAT, shape
            if n < len(cuts) - 2:
                gate = self.model.skim_gates[n]
                inner = g("Relu", self._dense(g, states, gate.inner))
                outputs["votes"] = self._dense(g, inner, gate.outer), _FLOAT, [*_TOKENS, 2]
            graphs.append(g.finish(**outputs))
        g = Graph()
        states = g.input("states", _FLOAT, ["tokens", self.hidden])
        if self.spelt:
            spellings = g.input("spellings", _INT, ["words", self.model.config.max_word_chars])
            vectors = self._characters(g, spellings)
            states = self._fuse(g, states, g("Gather", vectors, g.input("rows", _INT, ["tokens"])))
        logits = self._dense(g, states, self.model.qa_outputs)
        return [*graphs, g.finish(result=(logits, _FLOAT, ["tokens", 2]))]

    def whole(self, with_types: bool) -> onnx.ModelProto:
        """One graph from a stock reader's inputs to its outputs. It reads every sentence."""
        g = Graph()
        ids, mask = (g.input(name, _INT, _TOKENS) for name in ("input_ids", "attention_mask"))
        types = g.input("token_type_ids", _INT, _TOKENS) if with_types else g("Mul", ids, 0)
        table = _array(self.encoder.get_input_embeddings().weight).astype(np.float16)
        states = self._embed(g, g("Cast", g("Gather", table, ids), to=_FLOAT), mask, types)
        states = self._layers(g, self.encoder.encoder.layer, states, mask)
        if self.spelt:
            states = self._fuse(g, states, self._characters(g, self._spell(g, ids)))
        logits = self._dense(g, states, self.model.qa_outputs)
        start, end = ((g("Gather", logits, n, axis=2), _FLOAT, _TOKENS) for n in (0, 1))
        return g.finish(start_logits=start, end_logits=end)

    def _embed(self, g: Graph, words: str, mask: str, types: str) -> str:
        tables = self.encoder.embeddings
        # RoBERTa's first position follows its padding id; BERT's is 0.
        positions = g("Add", g("CumSum", mask, 1), getattr(tables, "padding_idx", -1))
        states = g("Add", words, g("Gather", tables.position_embeddings.weight, positions))
        states = g("Add", states, g("Gather", tables.token_type_embeddings.weight, types))
        return self._norm(g, states, tables.LayerNorm)

    def _layers(self, g: Graph, layers: Sequence[Any], states: str, mask: str) -> str:
        heads = self.encoder.config.num_attention_heads
        size = self.hidden // heads
        hidden_keys = g("Mul", g("Sub", g("Cast", mask, to=_FLOAT), 1.0), 1e4)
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
            states = g("Add", self._linear(g, mixed, after.dense), states)
            states = self._norm(g, states, after.LayerNorm)
            inner = g("Gelu", self._linear(g, states, layer.intermediate.dense))
            states = g("Add", self._linear(g, inner, layer.output.dense, centred=False), states)
            states = self._norm(g, states, layer.output.LayerNorm)
        return states

    def _linear(self, g: Graph, x: str, *layers: Any, centred: bool = True) -> str:
        weight = np.concatenate([_array(layer.weight) for layer in layers]).T
        bias = np.concatenate([_array(layer.bias) for layer in layers])
        if self.ranges is None:
            return g("Add", g("MatMul", x, weight), bias)
        q = quantize(
            weight, bias, self.ranges[layers[0]], centred=centred, weight_limit=self.weight_limit
        )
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

    def _characters(self, g: Graph, spellings: str) -> str:
        """`CharCNN`, with the embedding and each tap of the convolution joined into one table."""
        cnn, length = self.model.char_cnn, self.model.config.max_word_chars
        padded = g("Pad", spellings, [(cnn.width - 1) // 2, cnn.width // 2], 0, [-1])
        features = None
        for n, tap in enumerate(cnn.convolution.weight.chunk(cnn.width, dim=1)):
            table = cnn.embedding.weight @ tap.T
            if n == (cnn.width - 1) // 2:
                table = table + cnn.convolution.bias
                table[0] = -1e4  # Padding never wins the maximum.
            part = g("Gather", table, g("Slice", padded, [n], [n + length], [-1]))
            features = part if features is None else g("Add", features, part)
        pooled = g("Relu", g("ReduceMax", features, [-2], keepdims=0))
        return self._dense(g, pooled, cnn.projection)

    def _fuse(self, g: Graph, states: str, characters: str) -> str:
        if not hasattr(self.model, "fusion"):
            return g("Add", states, characters)
        both = g("Concat", states, characters, axis=-1)
        gate = g("Sigmoid", self._dense(g, both, self.model.fusion.gate))
        return g("Add", characters, g("Mul", gate, g("Sub", states, characters)))

    def _spell(self, g: Graph, ids: str) -> str:
        """`Speller`, with a spelling for every token: [batch, tokens, max_word_chars]."""
        speller = self.model.speller
        roles = g("Cast", g("Gather", speller.roles, ids), to=_INT)
        special = g("Cast", g("Equal", roles, SPECIAL), to=_INT)
        after_special = g("Slice", g("Pad", special, [0, 1, 0, 0], 1), [0], [-1], [1])
        opens = g("Max", g("Cast", g("Equal", roles, OPENS), to=_INT), special, after_special)
        word = g("CumSum", opens, 1)
        letters = g("Cast", g("Gather", speller.characters, ids), to=_INT)
        real = g("Min", letters, 1)
        counts = g("ReduceSum", real, [2], keepdims=0)
        begin, end = (
            g(
                "ReduceSum",
                g(
                    "Mul",
                    g(
                        "Cast",
                        g(test, g("Unsqueeze", word, [1]), g("Unsqueeze", word, [2])),
                        to=_INT,
                    ),
                    g("Unsqueeze", counts, [1]),
                ),
                [2],
            )
            for test in ("Less", "LessOrEqual")
        )
        letters, real = (g("Reshape", value, [0, -1]) for value in (letters, real))
        blank = g("Pad", g("Mul", letters, 0), [0, 1, 0, 0])
        places = g("Mul", g("CumSum", real, 1), real)
        stream = g("ScatterElements", blank, places, letters, axis=1)
        index = g("Sub", end, np.arange(speller.max_word_chars)[::-1].copy())
        index = g("Mul", index, g("Cast", g("Greater", index, begin), to=_INT))
        spelt = g("GatherElements", stream, g("Reshape", index, [0, -1]), axis=1)
        return g("Reshape", spelt, [0, -1, speller.max_word_chars])

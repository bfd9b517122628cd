"""A reader written out as ONNX graphs: in stages for skimming, or whole for export."""

from typing import Any

import numpy as np
import onnx

from ...hub.spelling import OPENS, SPECIAL
from .graphs import FLOAT, INT, TOKENS, EncoderGraphs, Graph, as_array
from .quantization import Ranges


class ReaderGraphs(EncoderGraphs):
    """Writes a float32 torch reader, QARI or stock."""

    def __init__(self, model: Any, ranges: Ranges | None, *, portable: bool = False) -> None:
        super().__init__(model.base_model, ranges, portable=portable)
        self.model = model
        self.spelt = hasattr(model, "char_cnn")

    def stages(self) -> list[onnx.ModelProto]:
        """One graph for the layers up to each skim gate, one for the rest, and one for the head."""
        layers = self.encoder.encoder.layer
        cuts = [0, *getattr(self.model.config, "skim_layers", ()), len(layers)]
        graphs = []
        for n in range(len(cuts) - 1):
            g, outputs = Graph(), {}
            mask = g.input("attention_mask", INT, TOKENS)
            shape: list[str | int] = [*TOKENS, self.hidden]
            states = g.input("states", FLOAT, shape) if n else self._first(g, mask)
            states = self._layers(g, layers[cuts[n] : cuts[n + 1]], states, mask)
            outputs["result"] = states, FLOAT, shape
            if n < len(cuts) - 2:
                gate = self.model.skim_gates[n]
                inner = g("Relu", self._dense(g, states, gate.inner))
                outputs["votes"] = self._dense(g, inner, gate.outer), FLOAT, [*TOKENS, 2]
            graphs.append(g.finish(**outputs))
        g = Graph()
        states = g.input("states", FLOAT, ["tokens", self.hidden])
        if self.spelt:
            spellings = g.input("spellings", INT, ["words", self.model.config.max_word_chars])
            vectors = self._characters(g, spellings)
            states = self._fuse(g, states, g("Gather", vectors, g.input("rows", INT, ["tokens"])))
        logits = self._dense(g, states, self.model.qa_outputs)
        return [*graphs, g.finish(result=(logits, FLOAT, ["tokens", 2]))]

    def whole(self, with_types: bool) -> onnx.ModelProto:
        """One graph from a stock reader's inputs to its outputs. It reads every sentence."""
        g = Graph()
        ids, mask = (g.input(name, INT, TOKENS) for name in ("input_ids", "attention_mask"))
        types = g.input("token_type_ids", INT, TOKENS) if with_types else g("Mul", ids, 0)
        table = as_array(self.encoder.get_input_embeddings().weight).astype(np.float16)
        states = self._embed(g, g("Cast", g("Gather", table, ids), to=FLOAT), mask, types)
        states = self._layers(g, self.encoder.encoder.layer, states, mask)
        if self.spelt:
            states = self._fuse(g, states, self._characters(g, self._spell(g, ids)))
        logits = self._dense(g, states, self.model.qa_outputs)
        start, end = ((g("Gather", logits, n, axis=2), FLOAT, TOKENS) for n in (0, 1))
        return g.finish(start_logits=start, end_logits=end)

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
        roles = g("Cast", g("Gather", speller.roles, ids), to=INT)
        special = g("Cast", g("Equal", roles, SPECIAL), to=INT)
        after_special = g("Slice", g("Pad", special, [0, 1, 0, 0], 1), [0], [-1], [1])
        opens = g("Max", g("Cast", g("Equal", roles, OPENS), to=INT), special, after_special)
        word = g("CumSum", opens, 1)
        letters = g("Cast", g("Gather", speller.characters, ids), to=INT)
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
                        to=INT,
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
        index = g("Mul", index, g("Cast", g("Greater", index, begin), to=INT))
        spelt = g("GatherElements", stream, g("Reshape", index, [0, -1]), axis=1)
        return g("Reshape", spelt, [0, -1, speller.max_word_chars])

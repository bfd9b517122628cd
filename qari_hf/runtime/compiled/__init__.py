"""Readers compiled to int8 ONNX graphs for the CPU.

`conversion`, `graphs` and `quantization` run once per checkpoint and need torch. `engines`,
`runner` and `store` run on every start, and must not import it.
"""

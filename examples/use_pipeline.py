"""The same reader in the Hugging Face pipeline."""

from transformers import pipeline

from qari_hf import pretrained

qa = pipeline("question-answering", model=pretrained())
print(qa(question="اقبال کہاں پیدا ہوئے؟", context="علامہ اقبال 1877 میں سیالکوٹ میں پیدا ہوئے۔"))

"""Ask a shipped reader about a file. The passage is model-written."""

from pathlib import Path

from qari_hf import Reader

reader = Reader()
passage = Path(__file__).with_name("iqbal.txt")
for question in (
    "اقبال کہاں پیدا ہوئے؟",
    "اقبال کا انتقال کب ہوا؟",
    "ہاکی کی ٹیم میں کتنے کھلاڑی ہوتے ہیں؟",
):
    answers = reader.ask(question, passage)
    print(question, answers[0].answer if answers else "(no answer)", sep="\t")

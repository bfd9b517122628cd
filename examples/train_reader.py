"""Train a reader with the standard Trainer, on eight model-written questions.

python examples/train_reader.py OUT [ENCODER]
"""

import sys
from pathlib import Path

from transformers import TrainingArguments

from qari_hf import QariForQuestionAnswering, QariTrainer, add_lora, load_questions

encoder = sys.argv[2] if len(sys.argv) > 2 else "FacebookAI/xlm-roberta-base"
questions = load_questions(Path(__file__).with_name("questions.csv"), training=True)
model = add_lora(QariForQuestionAnswering.from_encoder(encoder), rank=8)
args = TrainingArguments(sys.argv[1], learning_rate=7e-4, num_train_epochs=3, save_strategy="no")
trainer = QariTrainer(model, args, train_dataset=questions[:6], eval_dataset=questions[6:])
trainer.train()
print(trainer.evaluate())
trainer.save_model()  # Or trainer.push_to_hub().

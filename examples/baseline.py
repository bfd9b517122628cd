"""Predictions from a sequence-to-sequence model or a few-shot chat model, for `qari evaluate`.

    python examples/baseline.py DATA out.json --model google/flan-t5-base
    python examples/baseline.py DATA out.json --model HuggingFaceTB/SmolLM2-135M-Instruct
    qari evaluate DATA --predictions out.json

As in the QARI paper, an output that is not a span of the passage counts as no answer.
"""

import json
from pathlib import Path
from typing import Annotated

import typer
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from qari_hf import load_questions

NO_ANSWER = "لا جواب"
INSTRUCTION = (
    f"Copy the answer from the passage, word for word. If there is none, write {NO_ANSWER}."
)


def prompt(question: str, context: str) -> str:
    return f"question: {question} context: {context}"


def main(
    data: str, out: Path, model: Annotated[str, typer.Option()], limit: int | None = None
) -> None:
    seq2seq = AutoConfig.from_pretrained(model).is_encoder_decoder
    generator = (AutoModelForSeq2SeqLM if seq2seq else AutoModelForCausalLM).from_pretrained(model)
    tokenizer = AutoTokenizer.from_pretrained(model)
    chat = [{"role": "system", "content": INSTRUCTION}]
    for shot in load_questions(Path(__file__).with_name("questions.csv"))[-3:]:
        chat.append({"role": "user", "content": prompt(shot.question, shot.context)})
        chat.append({"role": "assistant", "content": (*shot.answers, NO_ANSWER)[0]})
    predictions = {}
    for item in load_questions(data)[:limit]:
        text = prompt(item.question, item.context)
        if seq2seq:
            inputs = tokenizer(text, return_tensors="pt")
        else:
            turns = [*chat, {"role": "user", "content": text}]
            inputs = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt"
            )
        output = generator.generate(**inputs, max_new_tokens=48, do_sample=False)[0]
        written = output if seq2seq else output[inputs["input_ids"].shape[1] :]
        answer = tokenizer.decode(written, skip_special_tokens=True).strip()
        predictions[item.id] = answer if answer in item.context else ""
    out.write_text(json.dumps(predictions, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)

"""Chat models: one in this process, or one behind an OpenAI-compatible server."""

import os
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..runtime.extras import require
from ..runtime.locating import explaining_failure, read_config
from .prompts import Messages

DEFAULT_GENERATOR = "Qwen/Qwen3-4B-Instruct-2507"
KEY_VARIABLE = "QARI_GENERATOR_KEY"
_TIMEOUT = 600


class Generator:
    """A chat model. Nothing leaves the machine unless `url` is given.

    Args:
        model: A Hub id or a folder, which may hold a LoRA adapter; with `url`, the server's name
            for its model.
        url: A server's address up to `/v1`. Its key, if any, is read from `QARI_GENERATOR_KEY`.
        quantize: Load the weights in 4 bits.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_GENERATOR,
        *,
        url: str | None = None,
        quantize: bool = False,
    ) -> None:
        self.name, self.url = os.fspath(model), url
        if url is None:
            self.model, self.tokenizer = load_chat_model(self.name, quantize=quantize)
            self._lock = threading.Lock()
        elif quantize:
            raise ValueError("A server's model cannot be quantised from here.")
        elif urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise ValueError(f"{url} is not a server's address, such as http://localhost:8000/v1.")

    def __call__(self, messages: Messages, max_tokens: int = 256) -> str:
        """The most likely reply."""
        if self.url:
            return self._ask_server(messages, max_tokens)
        with self._lock:
            return complete(self.model, self.tokenizer, messages, max_tokens)

    def _ask_server(self, messages: Messages, max_tokens: int) -> str:
        httpx = require("httpx", "generate")
        parts, key = urlsplit(str(self.url)), os.environ.get(KEY_VARIABLE)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        body = {
            "model": self.name,
            "messages": messages,
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        try:
            response = httpx.post(
                parts._replace(path=f"{path}/chat/completions").geturl(),
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=_TIMEOUT,
                # Text meant for this machine must not go to a proxy.
                trust_env=parts.hostname not in ("localhost", "127.0.0.1", "::1"),
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise OSError(
                f"The generator at {parts.hostname} could not be reached: {error}"
            ) from None
        try:
            return str(response.raise_for_status().json()["choices"][0]["message"]["content"] or "")
        except httpx.HTTPError, ValueError, LookupError, TypeError:
            raise OSError(
                f"The generator at {parts.hostname} gave no answer (HTTP {response.status_code}): "
                f"{response.text[:300]!r}"
            ) from None


def complete(model: Any, tokenizer: Any, messages: Messages, max_tokens: int) -> str:
    """A loaded model's greedy reply."""
    import torch

    ids = torch.tensor([prompt_ids(tokenizer, messages)], device=model.device)
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if limit and ids.shape[1] + max_tokens > limit:
        raise ValueError(
            f"The context has {ids.shape[1]:,} tokens, and the generator reads at most "
            f"{limit - max_tokens:,}. Use fewer passages, or the retriever A1."
        )
    output = model.generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=max_tokens,
        do_sample=False,
    )
    return tokenizer.decode(output[0, ids.shape[1] :], skip_special_tokens=True)


def prompt_ids(tokenizer: Any, messages: Messages) -> list[int]:
    """The tokens up to the model's turn. A document cannot end a turn by spelling its marker."""
    markers = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
    plain = []
    for message in messages:
        content = message["content"]
        for marker in markers:
            content = content.replace(marker, f"{marker[0]} {marker[1:]}")
        plain.append(message | {"content": content})
    encoded = tokenizer.apply_chat_template(
        plain, add_generation_prompt=True, enable_thinking=False, return_dict=True
    )
    return list(encoded["input_ids"])


def load_chat_model(
    name: str, *, quantize: bool = False, training_in: Any = None
) -> tuple[Any, Any]:
    """A causal model on the best device, with any adapter on it, and its tokenizer.

    `training_in` is the precision of a run that is to train it.
    """
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

    from ..runtime.devices import best_device, fast_dtype

    device, adapter = best_device(), Path(name, "adapter_config.json")
    options: dict[str, Any] = {"dtype": training_in or fast_dtype(device), "device_map": device}
    if quantize:
        require("bitsandbytes", "quantize")
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=options["dtype"]
        )
    base = read_config(adapter)["base_model_name_or_path"] if adapter.is_file() else name
    with explaining_failure(name, "Name a chat model's folder or Hub id, or give a server's URL."):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise ValueError(f"{name} is not a chat model: its tokenizer has no chat template.")
        model: Any = AutoModelForCausalLM.from_pretrained(base, trust_remote_code=False, **options)
    if adapter.is_file():
        model = PeftModel.from_pretrained(model, name, is_trainable=training_in is not None)
    return model.eval(), tokenizer

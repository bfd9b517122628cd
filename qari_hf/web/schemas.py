"""What a request may hold. Nothing in one can name a file, a model or a URL."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_BODY_BYTES = 25_000_000
MAX_WAITING = 64

Question = Annotated[str, Field(max_length=5000)]
Text = Annotated[str, Field(max_length=200_000)]
TopK = Annotated[int, Field(ge=1, le=100)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Inputs(_Strict):
    question: Question
    context: Text


class Parameters(_Strict):
    """The pipeline's options, with its defaults."""

    top_k: TopK = 1
    handle_impossible_answer: bool = False
    max_seq_len: Annotated[int, Field(ge=32, le=100_000)] = 384
    doc_stride: Annotated[int, Field(ge=0)] | None = None
    max_question_len: Annotated[int, Field(ge=1)] = 64
    max_answer_len: Annotated[int, Field(ge=1, le=100_000)] | None = None
    align_to_words: bool = True


class Inference(BaseModel):
    """Hugging Face's payload. Its clients add fields of their own, which are ignored."""

    inputs: Inputs | Annotated[list[Inputs], Field(min_length=1, max_length=64)]
    parameters: Parameters | None = None


class Document(_Strict):
    """A text; `name` only labels its answers. `POST /documents` makes these of files."""

    name: Annotated[str, Field(max_length=1000)] = ""
    text: str
    pages: list[int] = []
    headings: list[tuple[int, str]] = []


class _About(_Strict):
    question: Question
    documents: Annotated[list[Document], Field(min_length=1, max_length=1000)]


class Ask(_About):
    top_k: TopK = 1
    mode: Literal["span", "paragraphs"] = "span"
    decline: bool = True


class Explain(_About):
    method: Literal["gradient", "input-gradient", "lrp"] = "gradient"


class Analyse(_Strict):
    text: Text


class Entry(_Strict):
    question: Question
    answer: Text


class Query(_Strict):
    """Without a `bank`, the one that the server was started with."""

    query: Question
    bank: Annotated[list[Entry], Field(min_length=1, max_length=5000)] | None = None
    top_k: TopK = 3
    min_score: Annotated[float, Field(ge=0, le=1)] | None = None

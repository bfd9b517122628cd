"""The reader as the last step of a LangChain retrieval chain. It needs `langchain-core`."""

from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from sentence_transformers import SentenceTransformer

from qari_hf import Reader

encoder = SentenceTransformer("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
reader = Reader()


class Encoded(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return encoder.encode(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def read(found: dict[str, Any]) -> list[tuple[str, str]]:
    """Each answer, with the name of the document that gave it."""
    documents = found["documents"]
    answers = reader.ask(found["question"], [document.page_content for document in documents])
    return [(answer.answer, documents[answer.source].metadata["name"]) for answer in answers]


texts = {
    "iqbal": Path(__file__).with_name("iqbal.txt").read_text(encoding="utf-8"),
    "mango": "آم گرمیوں میں پکتا ہے۔",
    "library": "کتب خانہ صبح نو بجے کھلتا ہے۔",
}
store = InMemoryVectorStore(Encoded())
store.add_texts(list(texts.values()), [{"name": name} for name in texts])
retriever = store.as_retriever(search_kwargs={"k": 2})
chain = RunnableParallel(question=RunnablePassthrough(), documents=retriever) | RunnableLambda(read)
print(chain.invoke("اقبال کہاں پیدا ہوئے؟"))

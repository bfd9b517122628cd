import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from huggingface_hub import InferenceClient
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect, sync_playwright
from tiny import CITIES, QUESTION, ROOT
from transformers import pipeline

from qari_hf.web.batching import Batcher
from qari_hf.web.schemas import MAX_BODY_BYTES, MAX_WAITING

TEXT = "وہ 2 کتاب لکھتے تھے۔ اقبال ملتان میں پیدا ہوئے۔"
INPUTS = {"question": QUESTION, "context": TEXT}


@contextmanager
def serving(*options, **variables):
    command = [sys.executable, "-m", "qari_hf", "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", env=os.environ | variables
    ) as process:
        try:
            url = next(line for line in process.stderr if line.startswith("Serving")).split()[-1]
            ThreadPoolExecutor(1).submit(process.stderr.read)
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                client.process, client.url = process, url
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def client(trained, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("uploads")
    with serving("--model", trained, "--selector", "none", TMPDIR=str(scratch)) as client:
        client.scratch = scratch
        yield client


def test_the_inference_client_gets_the_pipelines_answers(client, trained):
    remote, local = (
        InferenceClient(model=client.url),
        pipeline("question-answering", model=str(trained)),
    )
    assert vars(remote.question_answering(**INPUTS)) == pytest.approx(local(**INPUTS), abs=0.02)
    answers = remote.question_answering(
        **INPUTS, top_k=3, max_answer_len=2, max_seq_len=64, doc_stride=8
    )
    assert (len(answers), answers[0].answer) == (3, "ملتان")


def test_concurrent_callers_get_their_own_answers(client):
    bodies = [
        {"inputs": INPUTS | {"context": TEXT.replace("ملتان", city) * bool(city)}}
        for city in [*CITIES, ""] * 3
    ]
    with ThreadPoolExecutor(21) as pool:
        replies = list(
            pool.map(lambda body: client.post("/", json=body).json().get("answer"), bodies)
        )
    assert replies == [*CITIES, None] * 3


def test_requests_that_wait_are_run_together():
    sizes = []

    def work(options, items):
        sizes.append(len(items))
        return items

    async def ask():
        batched = Batcher()
        return await asyncio.gather(*(batched(work, "", n) for n in range(5)))

    assert (asyncio.run(ask()), sizes) == ([0, 1, 2, 3, 4], [5])


def test_uploads_are_read_cited_and_not_kept(client):
    files = [
        ("files", ("../notes.md", f"# زندگی\n\n{TEXT}".encode())),
        ("files", ("bad.docx", b"x")),
    ]
    read = client.post("/documents", files=files).json()
    assert read["unread"][0].startswith("bad.docx cannot be read")
    body = {"question": QUESTION, "documents": read["documents"], "decline": False}
    [answer] = client.post("/ask", json=body).json()["answers"]
    assert (answer["answer"], answer["source"], answer["heading"]) == (
        "ملتان",
        "../notes.md",
        "زندگی",
    )
    assert not list(client.scratch.glob("qari-*"))


def test_a_path_in_a_request_is_only_text(client):
    path = str(ROOT / "examples" / "iqbal.txt")
    body = {"question": QUESTION, "documents": [{"text": path, "name": path}], "decline": False}
    assert client.post("/ask", json=body).json()["answers"][0]["answer"] in path
    assert client.post("/ask", json=body | {"model": "large"}).status_code == 422


values = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(st.characters() | st.just("\ud800"), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["question", "context", "text", "top_k", "doc_stride"]), inner
        )
    ),
    max_leaves=5,
)


@given(values, values)
def test_no_body_gives_a_500(client, first, second):
    for route, body in (
        ("/", {"inputs": first}),
        ("/", {"inputs": INPUTS | {"context": first}, "parameters": second}),
        ("/ask", {"question": first, "documents": [{"text": second}]}),
    ):
        reply = client.post(
            route, content=json.dumps(body), headers={"Content-Type": "application/json"}
        )
        assert reply.status_code == 200 or (reply.status_code < 500 and reply.json()["error"])


def test_too_much_is_refused(client):
    assert client.post("/", json={"inputs": INPUTS | {"context": "x" * 200_001}}).status_code == 413
    assert client.post("/ask", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("/ask", content=(b" " * 10**6 for _ in range(26))).status_code == 413


def half_sent(client, body):
    connection = socket.create_connection(("127.0.0.1", client.base_url.port))
    head = "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    head += f"Content-Length: {len(body)}\r\n\r\n"
    connection.sendall(head.encode() + body[:1])
    return connection


def test_a_full_queue_is_refused_and_recovers(client):
    def statuses():
        for _ in range(50):
            time.sleep(0.1)
            yield client.post("/", json={"inputs": INPUTS}).status_code

    with ExitStack() as stack:
        for _ in range(MAX_WAITING):
            stack.enter_context(half_sent(client, b"{}"))
        assert 503 in statuses()
        assert client.get("/health").json()["status"] == "ok"
    assert 200 in statuses()


def test_another_sites_page_is_refused(client):
    for headers in ({"Host": "site.example"}, {"Origin": "http://site.example"}):
        assert client.post("/", json={"inputs": INPUTS}, headers=headers).status_code == 403


def test_an_open_address_needs_a_token(qari):
    result = qari("serve", "--host", "0.0.0.0")
    assert (result.code, "needs a token" in result.err) == (2, True)


def test_the_token_and_a_graceful_stop(trained):
    with serving("--model", trained, QARI_TOKEN="a-secret-for-this-test") as client:
        assert client.post("/", json={"inputs": INPUTS}).status_code == 401
        remote = InferenceClient(model=client.url, token="a-secret-for-this-test")
        assert remote.question_answering(**INPUTS).answer == "ملتان"
    with serving("--model", trained) as client:
        connection = half_sent(client, body := json.dumps({"inputs": INPUTS}).encode())
        client.get("/health")
        client.process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        connection.sendall(body[1:])
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        client.process.wait(30)


def test_the_reference_lists_every_route(client):
    page = client.get("/docs").text
    assert all(f" {path}</h3>" in page for path in client.get("/openapi.json").json()["paths"])


@pytest.mark.shipped
def test_the_page_in_chromium():
    with serving() as client, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        expect.set_options(timeout=240_000)
        page.goto(client.url)
        page.fill("#text", "😀 <script>alert(1)</script> علامہ اقبال سیالکوٹ میں پیدا ہوئے۔")
        page.fill("#question", QUESTION)
        page.press("#question", "Enter")
        expect(page.locator("#best mark")).to_have_text("سیالکوٹ")
        expect(page.locator("#best .passage")).to_contain_text("<script>alert(1)</script>")
        page.check("#why")
        expect(page.locator("#explanation .answered")).to_have_text("سیالکوٹ")
        page.click("#language")
        page.fill("#text", "آم گرمیوں میں پکتا ہے۔ اس کا ذائقہ میٹھا ہوتا ہے۔")
        page.click("#go")
        expect(page.locator(".none")).to_contain_text("No answer")
        page.set_input_files("#files", ROOT / "examples" / "iqbal.txt")
        expect(page.locator("#chosen")).to_contain_text("iqbal.txt")
        page.click("#go")
        expect(page.locator("#best .note")).to_contain_text("iqbal.txt")
        for tool, found in (("Facts", "table"), ("References", "sup"), ("FAQ", "meter")):
            page.get_by_text(tool, exact=True).click()
            page.click("#example")
            expect(page.locator(f"#result {found}").first).to_be_visible()
        assert (problems, [url for url in requests if not url.startswith(client.url)]) == ([], [])

"""The oldest and the newest Hub client, against a Hub of our own on the loopback interface."""

import hashlib
import json
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from bpe_studio.formats.hub import address_of, is_name
from tests.formats.support import OtherPython, contents, environment_with, trained

COMMIT = "c" * 40
SETUP = f"""
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import bpe_studio as bpe, huggingface_hub
from bpe_studio.formats import hub
hub.TIMEOUT_SECONDS = 2
"""
SETTINGS = "bpe.load(name).model.conventions.extras['tokenizer_config']"


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def reset(self, files):
        self.files, self.fetched, self.refusal, self.hangs = files, set(), None, False
        self.paths = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, headers = self.server, {"X-Repo-Commit": COMMIT}
        name = self.path.partition("/resolve/")[2].partition("/")[2].replace("%2F", "/")
        hub.paths.append(self.path)
        if hub.hangs:
            self.rfile.read()  # Until the client gives up.
            return
        if hub.refusal:
            status, body, headers["X-Error-Code"] = hub.refusal[0], b"", hub.refusal[1]
        elif self.path.startswith("/api/models/"):
            listing = [{"rfilename": name} for name in hub.files]
            status, body = (
                200,
                json.dumps({"id": "a/b", "sha": COMMIT, "siblings": listing}).encode(),
            )
        elif name in hub.files:
            status, body = 200, hub.files[name]
            hub.fetched.add(name)
        else:
            status, body, headers["X-Error-Code"] = 404, b"", "EntryNotFound"
        self.send_response(status)
        headers |= {"ETag": hashlib.sha1(body).hexdigest(), "Content-Length": str(len(body))}
        for key, value in headers.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with Hub(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module", params=["newest", "0.34"])
def environment(request, server, tmp_path_factory):
    base = os.environ if request.param == "newest" else environment_with("transformers-4")
    return {key: value for key, value in base.items() if not key.startswith("HF_")} | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path_factory.mktemp("home")),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture(scope="module")
def online(environment):
    return OtherPython(SETUP, environment)


@pytest.fixture(scope="module")
def offline(environment):
    return OtherPython(SETUP, environment | {"HF_HUB_OFFLINE": "1"})


@pytest.fixture
def name(server, tmp_path):
    """A new repository, with weights and two templates."""
    trained().export(tmp_path, format="huggingface")
    templates = {"chat_template.jinja": b"plain", "additional_chat_templates/tools.jinja": b"tools"}
    server.reset(contents(tmp_path) | templates | {"model.safetensors": b"weights"})
    return f"hf:owner/{uuid.uuid4().hex}"


def test_only_the_tokenizer_is_fetched_and_it_then_opens_offline(server, name, online, offline):
    settings = online(SETTINGS, name=name)
    assert {each["template"] for each in settings["chat_template"]} == {"plain", "tools"}
    assert server.fetched == set(server.files) - {"model.safetensors"}
    assert offline(SETTINGS, name=name) == settings


def test_a_pair_of_files_is_fetched_if_there_is_no_tokenizer_json(server, name, online, tmp_path):
    trained(split="gpt2").export(tmp_path / "pair", format="gpt2")
    server.reset(contents(tmp_path / "pair"))
    assert online("bpe.load(name).vocab", name=name) == trained(split="gpt2").vocab


@pytest.mark.parametrize(
    "spelling",
    [
        "hf:{}@v2/small/tok",
        "hf:{}/small/tok@v2",
        "https://huggingface.co/{}/tree/v2/small/tok",
        "hf.co/{}/resolve/v2/small/tok/tokenizer.json?download=true",
        "hf:https://huggingface.co/{}/blob/v2/small/tok/tokenizer_config.json",
    ],
)
def test_a_revision_and_a_sub_folder_can_be_named(spelling, server, name, online, offline):
    inner = {f"small/tok/{file}": content for file, content in server.files.items()}
    server.reset(inner | {"tokenizer.json": b"another"})
    name = spelling.format(name.removeprefix("hf:"))
    settings = online(SETTINGS, name=name)
    assert len(settings["chat_template"]) == 2
    assert "/revision/v2" in server.paths[0]
    assert offline(SETTINGS, name=name) == settings


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("hf:gpt2", ("gpt2", None, "")),
        ("hf://a/b@refs/pr/7/sub", ("a/b", "refs/pr/7", "sub")),
        ("hf:a/b@my%2Fbranch", ("a/b", "my/branch", "")),
        ("https://huggingface.co/a/b/?library=transformers", ("a/b", None, "")),
        (Path("https://huggingface.co/a/b/tree/refs%2Fpr%2F7"), ("a/b", "refs/pr/7", "")),
    ],
)
def test_an_address_is_taken_apart(name, address):
    assert is_name(name)
    assert address_of(name) == address


def test_a_lone_file_of_ranks_is_fetched_with_its_settings(server, name, online, tmp_path):
    trained().export(tmp_path / "ranks", format="tiktoken")
    server.reset(contents(tmp_path / "ranks"))
    assert online("bpe.load(name).vocab", name=name) == trained().vocab


def test_a_server_that_never_answers_gives_the_cached_copy_or_an_error(server, name, online):
    settings = online(SETTINGS, name=name)
    server.hangs = True
    assert online(SETTINGS, name=name) == settings
    with pytest.raises(RuntimeError, match=r"^BpeError: .*cannot reach.*timed out"):
        online(SETTINGS, name=f"{name}-other")


def test_offline_a_half_filled_cache_is_refused(name, online, offline):
    def fetch(file):
        return online("huggingface_hub.hf_hub_download(name[3:], file)", name=name, file=file)

    for file in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        with pytest.raises(RuntimeError, match=r"^BpeError: .*no whole copy is cached"):
            offline(SETTINGS, name=name)
        path = fetch(file)
    assert offline(SETTINGS, name=name)["chat_template"] == "plain"
    online(SETTINGS, name=name)
    Path(path).unlink()
    with pytest.raises(RuntimeError, match="no whole copy is cached"):
        offline(SETTINGS, name=name)


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((403, "GatedRepo"), "accept its terms"),
        ((404, "RepoNotFound"), "no such model"),
        ((404, "RevisionNotFound"), "no such branch"),
        ((429, ""), "refused.*429"),
    ],
)
def test_a_refusal_is_one_clear_line(refusal, message, server, name, online):
    server.refusal = refusal
    with pytest.raises(RuntimeError, match=f"^BpeError: {name}: .*{message}.*$"):
        online(SETTINGS, name=name)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": b""}, ": it has no tokenizer file"),
        ({"vocab.txt": b"[PAD]\n[UNK]\nthe\n"}, "/vocab.txt: it is a WordPiece"),
        ({"model-q4.gguf": b"GGUF"}, ": .*weights are not downloaded"),
        ({"tokenizer.json": b'{"model": {"type": "WordPiece"}}'}, r".tokenizer\.json: 'WordPiece'"),
    ],
)
def test_an_error_calls_the_model_by_its_name_on_the_hub(files, message, server, name, online):
    server.reset(files)
    with pytest.raises(RuntimeError, match=f"^BpeError: {name}{message}"):
        online(SETTINGS, name=name)


def test_a_malformed_name_is_explained(online):
    with pytest.raises(RuntimeError, match=r"^BpeError: .*write it as hf:owner/name"):
        online(SETTINGS, name="hf:not a name")

import psutil
import pytest

import bpe_studio as bpe
from bpe_studio.chat import templates
from bpe_studio.chat.roles import current_settings
from bpe_studio.chat.templates import SAMPLE_CHAT, render_chat
from tests.formats.support import each_transformers, trained, write_json
from tests.formats.test_hub import SMOL, published

EVERYTHING = """{{ bos_token }}{{ tools is none }}
{% set seen = namespace(turns=0) %}
{% for message in messages %}
    {% if message.role == 'system' %}{% continue %}{% endif %}
    {% set seen.turns = seen.turns + 1 %}
    {% generation %}{{ {'<é>': message.content} | tojson }}{% endgeneration %}{{ eos_token }}
{% endfor %}
{{ seen.turns }} {{ strftime_now('%%') }} {{ add_generation_prompt }} {{ unk_token }}
"""
ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
DOUBLING = (
    "{% set n = namespace(s='x') %}{% for _ in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}"
)


@each_transformers
@pytest.mark.parametrize(
    "template", ["chatml", EVERYTHING, "published", "{{ 1 }}" + "x" * 200_000], ids=len
)
def test_the_preview_is_what_transformers_renders(template, ask, tmp_path):
    if template == "published":
        template = current_settings(published(SMOL).model).chat_template
    tokenizer = trained().configured(chat_template=template, bos_token="<b>")
    tokenizer.save(tmp_path)
    question = "t.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)"
    assert render_chat(template, tokenizer.roles) == ask(tmp_path, question, chat=SAMPLE_CHAT)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("one\n{% for message in messages %}", "does not parse, at line 2"),
        ("{{ messages | nonsense }}", "does not parse.*nonsense"),
        ("{% break %}", "does not parse"),
        ("{{ '\ud800' }}", "not valid text"),
        (ENDLESS, "does not end"),
        ("{{ 9 ** (9 ** 9) }}", "does not end"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "does not end"),
        ("{% if not add_generation_prompt %}{{ range(10 ** 9) }}{% endif %}", "does not end"),
        (DOUBLING, "memory"),
        ("{{ 'x' * 10 ** 7 }}", "memory"),
        ("{{ messages.append(1) }}", "sandbox forbids"),
    ],
)
def test_a_template_that_cannot_be_used_is_refused_by_name(template, message, monkeypatch):
    if message == "does not end":
        monkeypatch.setattr(templates, "SECONDS", 0.3)
    children = psutil.Process().children()
    with pytest.raises(bpe.BpeError, match=f"chat template .*{message}"):
        trained().configured(chat_template=template)
    assert psutil.Process().children() == children


def test_a_template_may_refuse_the_sample_and_the_preview_then_says_why():
    template = "{{ raise_exception('No system role') if messages[0].role == 'system' else 'ok' }}"
    trained().configured(chat_template=template)
    with pytest.raises(bpe.BpeError, match="fails on this conversation: No system role"):
        render_chat(template, {})
    assert render_chat(template, {}, SAMPLE_CHAT[1:]) == "ok"


def test_opening_changing_and_saving_a_model_never_run_its_template(monkeypatch, tmp_path):
    trained().export(tmp_path, format="huggingface")
    write_json(tmp_path / "tokenizer_config.json", {"chat_template": ENDLESS})
    monkeypatch.delattr(templates, "_ask_child")
    bpe.load(tmp_path).configured(model_max_length=9).save(tmp_path / "saved")
    assert current_settings(bpe.load(tmp_path / "saved").model).chat_template == ENDLESS

import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import aesbench
from aesbench import AesbenchError, Selection
from aesbench.cli import app
from aesbench.reporting.document import Bullets, Heading, TextTable, escape_latex, markdown

HOSTILE = "=a|b<script>[red]_&%"
PLAIN = {
    "heading",
    "paragraph",
    "bullet_list",
    "list_item",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
    "inline",
}
PIECES = [*"a1 |*_`~<>&#[]()!\\:-+=.$", "<b>", "&lt;", "**", "](", "http://x"]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=7)
    .map("".join)
    .filter(lambda text: text == text.strip())
)
def test_any_text_stays_text_in_markdown(text):
    blocks = [Heading(text), text, Bullets([text]), TextTable("T", [text, "x"], [[text, "1"]])]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(blocks))
    assert {token.type.removesuffix("_open").removesuffix("_close") for token in tokens} <= PLAIN
    inline = [token.children for token in tokens if token.type == "inline" and token.content != "**T**"]
    assert {part.type for parts in inline for part in parts} == {"text"}
    assert ["".join(part.content for part in parts) for parts in inline] == [text] * 4 + ["x", text, "1"]


def test_names_stay_readable_in_a_terminal():
    text = "supcl[batch_size=*]@local on word_choice"
    assert markdown([text, "a\x1b[31m\nb"]) == f"{text}\n\na [31m b\n"


def test_latex_has_no_active_characters():
    assert escape_latex(r"[a]\x_1^{2}|<&%$#~ --b ±") == (
        r"{[}a{]}\textbackslash{}x\_1\textasciicircum{}\{2\}\textbar{}"
        r"\textless{}\&\%\$\#\textasciitilde{} -{}-b $\pm$"
    )


@pytest.mark.parametrize(
    "command", [["compare", HOSTILE, "ridge", "--ttest"], ["compare", HOSTILE], ["leaderboard"]]
)
def test_a_hostile_name_stays_text_in_every_format(put, command):
    put(HOSTILE, 0.1, self_declared=True)
    put("ridge")

    def output(format):
        result = CliRunner().invoke(
            app, [*command, "--dataset", "demo", "--format", format], catch_exceptions=False
        )
        return result.stdout

    html = MarkdownIt("commonmark").enable("table").render(output("md"))
    assert "=a|b&lt;script&gt;[red]_&amp;% (self-declared)</td>" in html
    assert "<script>" not in html
    assert escape_latex(HOSTILE) in output("latex")
    assert HOSTILE not in output("latex")
    assert list(csv.reader(io.StringIO(output("csv"))))[1][0] == f"'{HOSTILE}"
    assert HOSTILE in str(json.loads(output("json")))


def test_an_unknown_format_names_the_nearest():
    with pytest.raises(AesbenchError, match="Did you mean 'latex'"):
        aesbench.compare("plaes@paper", replace(Selection(), targets=("1",))).render("tex")

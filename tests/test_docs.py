"""The manual's commands and links are real."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from inspection.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = re.compile(r"^ *```.*?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(?:^ *(?:\$ |\w+=\S+ )*(?:slatecheck|\./run)|bin/slatecheck) (.+)", re.MULTILINE)
COMMAND = typer.main.get_command(app)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def unknown_words(text):
    calls = [call for block in CODE.findall(text) for call in CALL.findall(block.replace("\\\n", " "))]
    return [word for call in calls for word in unknown_in(shlex.split(re.split(r" [|>&] | && ", call)[0], True))]


def unknown_in(words):
    if words[0] == "test":  # ./run's own.
        return
    command = COMMAND
    for word in words:
        if word.startswith("--"):
            options = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
            if word.partition("=")[0] not in options | {"--help"}:
                yield word
        elif hasattr(command, "commands"):
            if word not in command.commands:
                yield word
                return
            command = command.commands[word]


def broken_links(text, page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", CODE.sub("", text)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def anchors(page):
    headings = re.findall(r"^#+ (.+)", CODE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_commands_and_options_exist(page):
    assert unknown_words(page.read_text(encoding="utf-8")) == []


@every_page
def test_links_lead_somewhere(page):
    assert list(broken_links(page.read_text(encoding="utf-8"), page)) == []


def test_mistakes_would_be_found():
    code = "```sh\n./run demo --slate 3 # --note\nslatecheck report yield\nslatecheck grade a \\\n  --jsn\n```"
    assert unknown_words(code) == ["--slate", "yield", "--jsn"]
    links = "[a](gone.md), [b](images.md#gone), [c](images.md#bit-depth), [d](https://example.org)"
    assert list(broken_links(links, ROOT / "docs/page.md")) == ["gone.md", "images.md#gone"]

"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from sonarfuse.api import arrays
from sonarfuse.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_python_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = doctest.testfile(str(ROOT / "docs" / "python.md"), False, encoding="utf-8")
    for result in (page, doctest.testmod(arrays)):
        assert result.attempted > 0
        assert result.failed == 0


def test_command_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    for line in re.findall(r"^sonarfuse (.*)$", text, re.MULTILINE):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        assert not ended.value.code, line
    assert (tmp_path / "report" / "report.html").is_file()


def test_links_between_pages():
    links = [
        (page, *link.partition("#")[::2])
        for page in PAGES
        for link in re.findall(r"\]\(((?!https:)[^)]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    for page, file, anchor in links:
        target = page.parent / file if file else page
        assert target.is_file(), f"{page.name} links to {file}"
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

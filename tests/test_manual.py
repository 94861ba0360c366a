"""What the manual names must exist: pages and headings, routes, commands and their options, and modules."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from app.entry.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "models" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def found(pattern):
    """Each match on any page, with that page."""
    matches = [(page, match) for page in PAGES for match in re.findall(pattern, page.read_text(), re.MULTILINE)]
    assert matches
    return matches


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    for page, (name, anchor) in found(r"\]\((?!https:)([^)#]*)#?([^)]*)\)"):
        linked = page.parent / (name or page.name)
        assert linked.exists(), (page.name, name)
        assert not anchor or anchor in anchors(linked), (page.name, name, anchor)


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


def test_every_route_is_served(api):
    paths = api.call("GET", "/openapi.json")["paths"]
    served = [f"{method.upper()} {re.sub(r'{.*?}', '[^/]+', path)}" for path in paths for method in paths[path]]
    for page, route in found(r"`((?:GET|POST|PUT|PATCH|DELETE) /[^`?]*)"):
        assert any(re.fullmatch(pattern, route) for pattern in served), (page.name, route)


def test_every_command_takes_the_options_that_it_is_shown_with():
    for page, line in found(r"(?:^|`)brinell ([a-z][^`#&\n]*)"):
        command, words = get_command(main), shlex.split(line)
        while words and hasattr(command, "commands"):
            assert words[0] in command.commands, (page.name, line)
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, (page.name, line)


def test_every_benchmark_and_script_exists():
    for page, module in found(r"python -m ([a-z_]+\.[a-z_0-9.]+)"):
        path = ROOT / module.replace(".", "/")
        assert path.is_dir() or path.with_suffix(".py").exists(), (page.name, module)


@pytest.mark.parametrize("folder", ["app", "app/core"])
def test_the_architecture_page_names_every_part_and_only_what_exists(folder):
    table = (ROOT / "docs" / "architecture.md").read_text().split(f"| In `{folder}/` |")[1].split("\n\n")[0]
    named = set(re.findall(r"`(\w+(?:/|\.py))`", table))
    packages = {f"{path.parent.name}/" for path in (ROOT / folder).glob("*/__init__.py")}
    assert named == packages | {path.name for path in (ROOT / folder).glob("*.py")} - {"__init__.py"}

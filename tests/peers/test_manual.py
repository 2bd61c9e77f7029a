"""The manual's configurations are valid, and its links lead somewhere."""

import re
import shutil
import tomllib

import pytest
from brokers import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    for page in PAGES:
        blocks = re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)
        for number, text in enumerate(blocks, 1):
            yield pytest.param(text, id=f"{page.stem}-{number}")
    yield pytest.param((ROOT / "packaging/xsieve.toml").read_text(), id="package")


@pytest.mark.parametrize("text", list(examples()))
def test_each_configuration_in_the_manual_is_valid(text, tmp_path, certificate):
    # The files and variables that the example names are made up first.
    variables = re.findall(r'env = "(\w+)"', text)
    environment = dict.fromkeys(variables, "postgres://localhost/x")
    crt, key, _ = certificate
    file_setting = r'\b(file|ca|client_ca|certificate|key) = "([\w-]+(?:\.\w+)?)"'
    for field, name in re.findall(file_setting, text):
        if field == "file":
            run("site-key", tmp_path / name)
        elif field == "key":
            shutil.copy(key, tmp_path / name)
        else:
            shutil.copy(crt, tmp_path / name)
    assert tomllib.loads(text)
    (tmp_path / "xsieve.toml").write_text(text)
    assert run("check", "xsieve.toml", cwd=tmp_path, env=environment).stderr == ""


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
        for file, anchor in links:
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                assert anchor in anchors_of(target), page.name

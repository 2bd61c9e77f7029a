"""The manual's configurations are valid, and its links lead somewhere."""

import re
import shutil
import tomllib

import pytest
from brokers import ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    for page in PAGES:
        for number, text in enumerate(
            re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL), 1
        ):
            yield pytest.param(text, id=f"{page.stem}-{number}")
    yield pytest.param((ROOT / "packaging/xsieve.toml").read_text(), id="package")


@pytest.mark.parametrize("text", list(examples()))
def test_each_configuration_in_the_manual_is_valid(text, tmp_path, certificate):
    """The files and variables that it names are made up first."""
    environment = dict.fromkeys(
        re.findall(r'env = "(\w+)"', text), "postgres://localhost/x"
    )
    for field, name in re.findall(
        r'\b(file|ca|client_ca|certificate|key) = "([\w-]+(?:\.\w+)?)"', text
    ):
        if field == "file":
            run("site-key", tmp_path / name)
        else:
            shutil.copy(certificate[field == "key"], tmp_path / name)
    assert tomllib.loads(text)
    (tmp_path / "xsieve.toml").write_text(text)
    assert run("check", "xsieve.toml", cwd=tmp_path, env=environment).stderr == ""


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()
        ):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(
                    r"^#+ (.*)", target.read_text().lower(), re.MULTILINE
                )
                assert anchor in [
                    re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings
                ], page.name

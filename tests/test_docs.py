"""Every sample in the docs runs, and the pages that come from the code are current."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import onnx
import pytest
from sklearn.datasets import load_iris

from docs import make_api, make_speed_picture
from fasttf.cli import main
from tests.helpers import ROOT, run
from tests.importers.graphs import build

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

# These take minutes. .ci/run, test_builds.py and test_c_library.py run their like.
BUILDERS = "make", "pip", "cmake"


def blocks_of(name):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[name].read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """What the samples take a reader to have."""
    folder, iris = tmp_path_factory.mktemp("reader"), load_iris(as_frame=True)
    flowers = iris.data.assign(species=iris.target_names[iris.target])
    flowers.to_csv(folder / "flowers.csv", index=False)
    iris.data[::10].to_csv(folder / "new.csv", index_label="id")
    onnx.save(build(lambda g, x: g.Relu(g.MatMul(x, [[1.0]] * 4))), folder / "model.onnx")
    return folder


def run_line(line):
    words = shlex.split(line, comments=True)
    if words and words[0] == "fasttf":  # in this process, which has done its imports
        assert main(words[1:]) == 0, line
    elif words and words[0] not in BUILDERS:
        command = f'fasttf() {{ {shlex.quote(sys.executable)} -m fasttf "$@"; }}; {line}'
        run("sh", "-c", command, cwd=".", PYTHONPATH=str(ROOT))


@pytest.mark.parametrize("name", [name for name in PAGES if blocks_of(name)])
def test_the_samples_run_in_order(name, readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "folder"))
    for number, (language, code) in enumerate(blocks_of(name)):
        if language == "python":
            if "import torch" in code:
                pytest.importorskip("torch")
            exec(compile(code, f"{name}, block {number}", "exec"), {})
        elif language == "c":  # a comment names the file, and a later command builds it
            source = re.match(r"/\* (\w+\.c)", code)[1]
            assert f"cc {source}" in PAGES[name].read_text()
            Path(source).write_text(code)
        elif language == "sh":
            for line in code.splitlines():
                run_line(line)
        else:
            assert language == "text", f"nothing runs block {number}"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert set(re.findall(r"docs/(\w+\.md)", PAGES["README.md"].read_text())) == {*PAGES} - {
        "README.md"
    }


def test_the_api_reference_is_current():
    pytest.importorskip("torch")
    assert make_api.PAGE.read_text() == make_api.current_page(), "run python docs/make_api.py"


def test_the_speed_picture_finds_its_figures(tmp_path):
    page = PAGES["performance.md"].read_text()
    assert all(len(make_speed_picture.ratios_in(page, t)) for t in make_speed_picture.TABLES)
    make_speed_picture.main(tmp_path / "speed.png")
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")

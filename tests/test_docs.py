"""Every Python sample in the docs runs."""

import re

import pytest

from tests.helpers import ROOT

SAMPLES = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_runs(name):
    exec(compile(SAMPLES[name], name, "exec"), {})

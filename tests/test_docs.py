"""The code in the manual and the example scripts runs."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pgmpy_ext

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]
matplotlib.use("Agg")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCK.findall(page.read_text("utf-8")):
        if "dask" in block:
            pytest.importorskip("distributed")
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in pgmpy_ext.__all__ if f".{name}\n" not in reference] == []


def test_the_quickstart_beats_the_estimators_of_pgmpy(capsys):
    runpy.run_path(str(ROOT / "examples/quickstart.py"))
    *theirs, ours = map(float, re.findall(r"^  pgmpy.* (\S+)$", capsys.readouterr().out, re.MULTILINE))
    assert len(theirs) == 3 and ours < min(theirs)


def test_the_donor_study_finds_a_planted_effect(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    times, months = rng.integers(1, 30, 748), rng.integers(1, 70, (2, 748))
    donors = {
        "Recency": months[0],
        "Frequency": times,
        "Monetary": 250 * times,
        "Time": months[1],
        "whether": times > 14,
    }
    pd.DataFrame(donors).astype(int).to_csv(tmp_path / "donors.csv", index=False)
    monkeypatch.setattr(sys, "argv", ["blood_donors.py", str(tmp_path / "donors.csv")])
    runpy.run_path(str(ROOT / "examples/blood_donors.py"), run_name="__main__")
    automatic, everyone = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[-2:])
    assert automatic > everyone + 0.3

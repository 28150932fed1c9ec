"""The page of a real pipeline, and pages in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from pipeline.report.made_up_runs import MadeUpRun, Page, hostile_columns
from tfx.orchestration.local.local_dag_runner import LocalDagRunner

from tfx_linear.pipeline import create_pipeline

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
MEASURE = """
onload = () => {
  document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const ticks = all("svg text").map(text => text.getBoundingClientRect());
    return {
      too_wide: all("html, .scroll").filter(box => box.scrollWidth > box.clientWidth).length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      scripts: page.scripts.length,
      ticks_legible: ticks.length > 0 && ticks.every(box => box.height >= 10 && box.left >= 0),
      verdict: page.querySelector("h1").innerText,
    };
  }));
};
"""


@pytest.fixture(scope="module")
def rings(tmp_path_factory, request):
    output = tmp_path_factory.mktemp("rings")
    spec = {
        "output": output,
        "data": {"path": request.config.rootpath / "examples/data/rings.csv", "label": "ring"},
        "features": {"kernel": {"size": 50}},
        "model": {"type": "svm", "loss": "squared_hinge", "l2": 0.001},
    }
    LocalDagRunner().run(create_pipeline(spec))
    return Page(output / "reports" / "1.html")


def test_a_pipeline_ends_with_its_report_and_draws_a_kernels_boundary(rings):
    assert rings.texts("h1") == ["Pushed as version 1"]
    assert {"Boundary, over train rows", "Boundary, over test rows"} <= set(rings.texts("h3"))
    assert "inner outer boundary margin" in rings.text
    assert "give the label away" not in rings.text


def test_pages_fit_a_phone_and_a_laptop_in_chromium(rings, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed")
    pages = [rings, MadeUpRun(tmp_path, hostile_columns(), "softmax").page()]
    # Frames, because a headless window cannot be as narrow as a phone.
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{html.escape(page.source)}"></iframe>'
        for page in pages
        for width in (360, 1280)
    )
    (tmp_path / "frames.html").write_text(f"<meta charset=utf-8><script>{MEASURE}</script>{frames}", encoding="utf-8")
    flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}", "--hide-scrollbars"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [browser, *flags, "--dump-dom", (tmp_path / "frames.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, text=True, timeout=120).stdout
    expected = {"too_wide": 0, "requests": 0, "scripts": 0, "ticks_legible": True, "verdict": "Pushed as version 1"}
    assert json.loads(re.search("<body>(.*)</body>", dom)[1]) == [expected] * 4

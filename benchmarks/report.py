"""Measure the report on an exome: the CPU time to write it, its size, and the time that Chromium takes to open it.

    python benchmarks/report.py [--genes 18000] [--signals 100]

The result is drawn at random, with 100 variants a gene. The page is open when its tables and its first gene are drawn.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

from hiervar.report.page import render

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_up_results import make_large_fit

OPENINGS = 3


def open_once(browser: Browser, path: Path) -> tuple[float, float]:
    """Return the seconds on the clock, and the CPU seconds of the page's process."""
    with browser.new_page() as page:
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("body.ready")
        seconds = time.perf_counter() - start
        metrics = {metric["name"]: metric["value"] for metric in tools.send("Performance.getMetrics")["metrics"]}
    return seconds, metrics["ProcessTime"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--genes", type=int, default=18_000)
    parser.add_argument("--signals", type=int, default=100, help="the number of genes that matter")
    options = parser.parse_args()
    fit = make_large_fit(options.genes, 100, options.signals)
    start = time.process_time()
    html = render(fit).encode()
    print(
        f"{len(fit.variants):,} variants: {len(html) / 1e6:.1f} MB, written in {time.process_time() - start:.1f} CPU s"
    )
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder) / "report.html"
        path.write_bytes(html)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        seconds, cpu = map(median, zip(*(open_once(browser, path) for _ in range(OPENINGS)), strict=True))
    print(f"Opens in {seconds:.1f} s, and {cpu:.1f} CPU s (medians of {OPENINGS})")

"""The page in real browsers: on a desktop, on a phone, in the dark and in print."""

import numpy as np
import pandas as pd
import pytest

from tabunite.evaluation import evaluate
from tabunite.report.html import write_report
from tests.metrics.customers import customers, with_identity
from tests.report import browsers

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>{{ 7 * 7 }}'
TEAMS = [f"Customer Service - {each}" for each in ("North", "South", "East")]
LONG_NAMES = {
    "age": "顧客の年齢を契約時点での満年齢として自己申告により記録したもの",
    "spend": "إجمالي الإنفاق السنوي للعميل بالعملة المحلية بعد الخصم",
    "churned": MARKUP,
}
# The text that is cut off, lies outside its card, overprints other text, or is too small to read.
FAULTS = """(() => {
  const boxes = [], faults = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const node = texts.currentNode, parent = node.parentElement, range = document.createRange();
    if (!node.data.trim()) continue;
    range.selectNodeContents(node);
    const card = (parent.closest("td, th, .card") || document.body).getBoundingClientRect();
    for (const box of range.getClientRects()) {
      if (box.width < 2) continue;
      const middle = {top: box.top + box.height / 4, bottom: box.bottom - box.height / 4};
      if (box.left < card.left - 2 || box.right > card.right + 2) faults.push("outside: " + node.data);
      if (parseFloat(getComputedStyle(parent).fontSize) < 11) faults.push("small: " + node.data);
      if (boxes.some(other => other.node !== node && other.left < box.right - 1 && box.left < other.right - 1
          && other.top < middle.bottom && middle.top < other.bottom)) faults.push("overprints: " + node.data);
      boxes.push({node, left: box.left, right: box.right, ...middle});
    }
  }
  return document.documentElement.scrollWidth > innerWidth ? ["too wide", ...faults] : faults;
})()"""
PRINTED_WIDTH = 688  # of A4 inside the margins, which is narrower than Letter


def table(rows, seed):
    rng = np.random.default_rng(seed)
    frame = with_identity(customers(rows, seed), seed).replace("premium", MARKUP).rename(columns=LONG_NAMES)
    moments = pd.Timestamp("2023-12-30 18:00") + pd.to_timedelta(rng.integers(0, 216_000, rows), "s")
    return frame.assign(team=rng.choice(TEAMS, rows), seen=moments)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    real, path = table(150, 1), tmp_path_factory.mktemp("page") / "report.html"
    leaky = pd.concat([real[:30], table(120, 2)])
    write_report(evaluate(real, leaky, target=MARKUP, kinds={"plan": "category"}), path)
    return path


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile"), dark=True) as opened:
        yield opened


def texts(browser, selector):
    return browser.run(f"[...document.querySelectorAll('{selector}')].map(each => each.innerText)")


@pytest.mark.parametrize("width", [1280, 390])
def test_all_text_is_whole_and_the_answer_is_on_the_first_screen(browser, page, width):
    browser.open(page, width)
    assert browser.run(FAULTS) == []
    assert texts(browser, "h1") == ["Do not share"]
    assert browser.run("document.querySelector('#promise').getBoundingClientRect().bottom") < 800
    assert {*TEAMS, MARKUP} <= set(texts(browser, ".labels .name"))
    assert set(LONG_NAMES.values()) <= set(texts(browser, "figure h3"))
    limits = "[...document.querySelectorAll('.failed [data-heading=Limit]')].map(x => x.offsetWidth > 0)"
    assert set(browser.run(limits)) == {True}


def test_the_worst_pair_is_the_darkest_cell_of_the_map(browser, page):
    browser.open(page, 1280)
    cells = browser.run(
        """[...document.querySelectorAll('.map.errors td[style]')].map(cell => [
            getComputedStyle(cell).backgroundColor.match(/[\\d.]+/g).reduce((sum, x) => sum + +x, 0),
            cell.parentElement.querySelector('bdi').innerText])"""
    )
    darkest = [name for lightness, name in cells if lightness == min(cells)[0]]
    assert darkest == texts(browser, "#worst-pairs tr:first-child bdi") == texts(browser, "#trust a bdi")[1:]


def test_it_is_dark_on_a_dark_screen_and_whole_on_paper(browser, page, tmp_path):
    colour = "getComputedStyle(document.body).color"
    browser.open(page, 1280)
    assert browser.run(colour) == "rgb(230, 234, 240)"
    # Neither protocol can measure a printed page, so the print styles are put on a screen of that width.
    styled = (
        page.read_text("utf-8")
        .replace("@media screen", "@media speech")
        .replace("@media print", "@media all")
    )
    (printed := tmp_path / "printed.html").write_text(styled, "utf-8")
    browser.open(printed, PRINTED_WIDTH)
    assert (browser.run(colour), browser.run(FAULTS)) == ("rgb(27, 36, 48)", [])


def test_it_loads_nothing_and_markup_stays_text(browser, page):
    browser.open(page, 1280)
    assert texts(browser, "script, img, [onerror]") == []
    assert browser.run("performance.getEntriesByType('resource').length") == 0

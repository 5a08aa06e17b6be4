"""The leaderboard in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from harness.cli import main
from harness.reporting import build
from tests.support import made_up

MARKUP = '</script><img src=x onerror="alert(1)">'
BOARD = "section.board:not([hidden]) "


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("site")
    labels = [MARKUP, *(f"word{number}" for number in range(299))]
    for seed, (name, share) in enumerate({"bicubic": 0.3, "good": 0.7, MARKUP: 0.5, "hr": 0.9}.items()):
        made_up(name, share, recognizers=["crnn-lite", "other"], labels=labels, seed=seed).save(out)
    with pytest.raises(SystemExit):
        main(f"run-all --limit 4 --method bicubic --method srcnn --recognizer crnn-lite --out {out}".split())
    return out / "reports" / "index.html"


@pytest.fixture
def page(browser, site):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url.startswith((site.as_uri(), "data:")) or faults.append(request.url))
    page.goto(site.as_uri())
    yield page
    page.close()
    assert faults == []


def column(page, key):
    return page.locator(f"{BOARD}.results tbody tr:not([hidden]) [data-key={key}] span").all_inner_texts()


def test_sorting_and_filtering(page):
    assert column(page, "method") == ["good", MARKUP, "bicubic", "hr"]
    assert column(page, "rank") == ["1", "2", "3", ""]
    page.locator(f"{BOARD}th[data-key=accuracy] button").press("Enter")
    assert column(page, "method") == ["bicubic", MARKUP, "good", "hr"]
    page.locator(f"{BOARD}[name=filter]").fill("GOO")
    assert column(page, "method") == ["good"]


def test_switches_are_kept_in_the_address(page):
    page.locator(f"{BOARD}[name=recognizer]").select_option("other")
    page.locator(f"{BOARD}fieldset").get_by_text("hard").click()
    assert "recognizer=other" in page.url and "subset=hard" in page.url
    page.reload()
    good = made_up("good", 0.7, recognizers=["crnn-lite", "other"], seed=1)
    assert column(page, "accuracy")[0] == f"{good.value('accuracy', 'other', 'hard'):.1f}"
    assert column(page, "psnr")[0] == f"{good.value('psnr', '', 'hard'):.2f}"


def test_matrix_and_explorer(page):
    assert page.locator(f"{BOARD}.matrix td.win").count() == page.locator(f"{BOARD}.matrix td.loss").count() == 3
    assert page.locator(f"{BOARD}.sample h4").first.inner_text().startswith(MARKUP)
    page.locator(f"{BOARD}[name=by]").select_option("good")
    for show, marked in (("fixed", [1, 0]), ("broken", [0, 1]), ("missed", [1, 1])):
        page.locator(f"{BOARD}[name=show]").select_option(show)
        cards = page.locator(f"{BOARD}.sample").all()
        assert cards
        for card in cards:
            assert [
                card.locator("figure", has_text=name).locator("mark").count() for name in ("bicubic", "good")
            ] == marked
    page.locator(f"{BOARD}[name=show]").select_option("")
    page.locator(f"{BOARD}[name=word]").fill("WORD119")
    assert page.locator(f"{BOARD}.sample").count() == 1


def test_boards_are_kept_apart(page):
    page.locator("nav a", has_text="Sample set").click()
    assert "synthetic" in page.locator(f"{BOARD}.banner").first.inner_text()
    assert page.locator(f"{BOARD}.chart circle").count() == 2
    assert (
        page.locator(f"{BOARD}.sample img").nth(1).evaluate("image => image.decode().then(() => image.naturalWidth)")
        == 128
    )
    page.locator("nav a", has_text="Published").click()
    assert page.locator(f"{BOARD}.published tr", has_text="58.9").first.is_visible()
    page.go_back()
    assert column(page, "method")


def test_fits_a_phone_and_its_links_work(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    links = page.locator("a[download]").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert len(links) > 30 and all((site.parent / link).is_file() for link in links)


def test_reads_without_scripts(browser, site):
    page = browser.new_context(java_script_enabled=False).new_page()
    page.goto(site.as_uri())
    assert column(page, "method")[:4] == ["good", MARKUP, "bicubic", "hr"]
    assert not page.locator(".controls").first.is_visible()


def test_a_hundred_rows(browser, tmp_path, no_figures):
    for number in range(100):
        made_up(f"net{number}", number / 100, seed=number).save(tmp_path)
    build.write_all(tmp_path)
    page, file = browser.new_page(), tmp_path / "reports" / "index.html"
    page.goto(file.as_uri())
    assert len(column(page, "method")) == 100 and file.stat().st_size < 5e6

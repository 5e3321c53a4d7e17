from itertools import product

import numpy as np
import pytest

from bvsym.cli.main import main
from bvsym.explain.lecture import load_lecture_figures

SET_CONTROLS = """([name, indices]) => document.querySelectorAll(`#${name} .control`)
.forEach((control, k) => {
    const inputs = control.querySelectorAll('input');
    if (inputs[0].type === 'radio') return inputs[indices[k]].click();
    inputs[0].value = indices[k];
    inputs[0].dispatchEvent(new Event('input', {bubbles: true}));
})"""
GET_HTML = "element => element.innerHTML"
GET_HREF = "link => link.getAttribute('href')"
IS_VISIBLE = "element => element.checkVisibility()"


def get_background(page):
    return page.evaluate("() => getComputedStyle(document.body).backgroundColor")


def write_page(directory, source):
    (directory / "notes.tex").write_text(source)
    main(["explain", str(directory / "notes.tex"), "-o", str(directory / "notes.html")])
    return directory / "notes.html"


def test_lecture_page_is_small_and_fully_typeset(page, lecture_file):
    assert lecture_file.stat().st_size < 2_000_000
    assert page.get_texts("code") == []
    assert set(page.map_elements("mfrac, msup, msub, mover, munder", "e => e.children.length")) == {2}
    assert set(page.map_elements("msubsup, munderover", "e => e.children.length")) == {3}
    assert not any("\\" in formula for formula in page.get_texts("math"))
    assert page.evaluate("() => document.fonts.ready.then(fonts => [...fonts].map(f => f.status))") == [
        "loaded"
    ]


def test_each_figure_setting_shows_its_own_values(page):
    for name, figure in load_lecture_figures().items():
        views, images = figure.compute_all_views(), set()
        settings = product(*(range(len(control.options)) for control in figure.controls))
        for indices, view in zip(settings, views, strict=True):
            page.evaluate(SET_CONTROLS, [name, list(indices)])
            rows = page.map_elements(f"#{name} tr", "row => [...row.cells].map(cell => cell.textContent)")
            assert rows == list(map(list, view.table))
            images.update(page.map_elements(f"#{name} .charts", GET_HTML))
        assert len(images) == len(views)
        assert not any(word in image for image in images for word in ("NaN", "Infinity", "undefined"))


def test_keyboard_moves_controls_to_infinite_variance(page):
    page.focus("#mean-fit [type=range]")
    for key in ("ArrowRight", "Tab", "ArrowRight"):
        page.press_key(key)
    assert page.get_texts("#mean-fit output") == ["3"]
    assert "The variance is infinite" in page.get_texts("#mean-fit .charts")[0]
    assert "∞ (infinite)" in page.get_texts("#mean-fit table")[0]


@pytest.mark.parametrize("name", ["two-points", "bundle"])
def test_button_draws_new_data_sets(page, name):
    before = page.map_elements(f"#{name} .charts", GET_HTML)
    page.click(f"#{name} button")
    assert page.map_elements(f"#{name} .charts", GET_HTML) != before


@pytest.mark.parametrize("degree", [0, 1])
def test_drawn_fit_is_least_squares(page, degree):
    page.evaluate(SET_CONTROLS, ["two-points", [4, 2]])
    chart = f"#two-points .chart:nth-child({degree + 1}) > svg"
    starts = page.map_elements(f"{chart} .marker", "marker => marker.getAttribute('d').split('m')[0]")
    points = np.array([start[1:].split(",") for start in starts], float)
    [line] = page.map_elements(f"{chart} .line.tone-{degree + 1} path", "path => path.getAttribute('d')")
    ends = np.array([end.split(",") for end in line[1:].split("L")], float)
    assert len(points) == 10
    assert np.polyval(np.polyfit(*points.T, degree), ends[:, 0]) == pytest.approx(ends[:, 1], abs=0.5)


def test_open_assumption_marks_and_links_its_steps(page):
    page.focus("#A1 > summary")
    page.press_key("Enter")
    page.wait_for_element(".needs")
    links = page.map_elements("#A1 a", GET_HREF)
    assert page.map_elements(".step:has(.needs)", "step => '#' + step.id") == links
    assert "Without it" in page.get_texts("#A1")[0]
    page.press_key("Tab")
    page.press_key("Enter")
    page.wait_for_focus(f"{links[0]}[open] > summary")
    page.click("#A2 > summary")
    page.wait_for_element('.step[data-uses~="A2"] .needs')
    assert set(page.get_texts(".needs")) == {"needs A2"}


def test_mistake_list_is_on_first_screen_and_links_to_step(page):
    [bottom] = page.map_elements("#mistakes", "list => list.getBoundingClientRect().bottom / innerHeight")
    assert bottom < 1
    links = page.map_elements("#mistakes a", GET_HREF)
    assert len(links) == 3
    page.click("#mistakes a")
    page.wait_for_focus(f"{links[0]}.failed[open] > summary")
    assert page.get_texts("nav .fails") == ["✗ 1 mistake", "✗ 2 mistakes"]


def test_opened_step_highlights_changed_part(page):
    page.click("#step-1 > summary")
    colors = page.map_elements("#step-1 .boxed", "part => getComputedStyle(part).backgroundColor")
    assert colors
    assert not {"rgba(0, 0, 0, 0)", get_background(page)} & set(colors)


def test_theme_follows_system_and_button(browser, lecture_file):
    browser.open_page(lecture_file, color_scheme="light")
    light = get_background(browser)
    browser.open_page(lecture_file, color_scheme="dark")
    assert get_background(browser) != light
    browser.click("#theme")
    assert get_background(browser) == light


def test_contents_link_scrolls_to_heading(page):
    index = [text.strip() for text in page.get_texts("nav a")].index("Learning curves")
    target = page.map_elements("nav a", GET_HREF)[index]
    page.click(f"nav a[href='{target}']")
    page.wait_for_element(f"nav [aria-current][href='{target}']")
    assert 0 <= page.map_elements(target, "heading => heading.getBoundingClientRect().top")[0] < 200


def test_phone_layout_has_no_overflow_with_all_steps_open(browser, lecture_file):
    browser.open_page(lecture_file, width=360)
    browser.click("#open-all")
    assert browser.get_texts(".step:not([open])") == []
    assert browser.evaluate("() => [innerWidth, document.documentElement.scrollWidth <= 360]") == [360, True]


def test_print_has_dark_text_and_reasons_of_proved_and_open_steps(browser, tmp_path):
    path = write_page(tmp_path, r"\[ (a + 1)^2 = a^2 + 2 a + 1 \] \[ a + b = 2 c \]")
    browser.open_page(path, color_scheme="dark", media="print")
    assert get_background(browser) == "rgb(255, 255, 255)"
    assert len(browser.get_texts(".step .badge.open")) == 1
    assert browser.map_elements(".step .reason", IS_VISIBLE) == [True, True]
    assert browser.map_elements(".tools", IS_VISIBLE) == [False]


def test_markup_in_notes_stays_text(browser, tmp_path):
    markup = "<script>alert(1)</script>"
    browser.open_page(write_page(tmp_path, rf"\section{{{markup}}} $\text{{{markup}}}$ \[ 1 + 1 = 2 \]"))
    assert browser.get_texts("title") == browser.get_texts("h1") == browser.get_texts("mtext") == [markup]


def test_driver_reports_script_error(driver, tmp_path):
    (tmp_path / "broken.html").write_text("<!doctype html><meta charset=utf-8><script>missing()</script>")
    driver.open_page(tmp_path / "broken.html")
    assert "missing" in " ".join(driver.take_errors())

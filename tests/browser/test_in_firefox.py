"""A learner's first minutes in Firefox, which Playwright cannot drive as it is installed."""

import pytest
from jupyterlab_driver import find_executable_or_skip, import_module_or_skip, run_workbook_server


@pytest.fixture
def webdriver():
    return import_module_or_skip("selenium.webdriver")


@pytest.fixture
def firefox(webdriver):
    browser = find_executable_or_skip("firefox-esr", "firefox")
    driver = find_executable_or_skip("geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as window:
        window.set_window_size(1280, 900)
        window.implicitly_wait(60)
        yield window


def test_wrong_answer_gets_feedback_and_explorer_redraws(webdriver, firefox, tmp_path):
    Keys = webdriver.Keys

    def find_element(css_class, text="", parent=None, condition="true()"):
        """Find a descendant of `parent` by class and text. `condition` is an XPath predicate."""
        xpath = f".//*[contains(concat(' ', @class, ' '), ' {css_class} ')][contains(., '{text}')]"
        return (parent or firefox).find_element("xpath", f"{xpath}[{condition}]")

    def scroll_to_center(element):
        firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    with run_workbook_server(tmp_path) as url:
        firefox.get(url)
        find_element("jp-mod-current", "00_start_here.ipynb")
        webdriver.ActionChains(firefox).double_click(
            find_element("jp-DirListing-item", "02_knn")
        ).perform()
        find_element("jp-mod-current", "02_knn.ipynb")
        find_element("jp-StatusBar-TextItem", "| Idle")
        find_element("lm-MenuBar-item", "Run").click()
        find_element("lm-Menu-itemLabel", "Run All Cells").click()
        find_element("jp-OutputArea-output", " done")

        cell = find_element("jp-CodeCell", 'lab.check("two_distances")')
        find_element("jp-OutputArea-output", "is waiting for your answer", cell)
        for answer, expected_feedback in [
            ("169, 19", "still needs its square root"),
            ("13, 19", "is right"),
        ]:
            editor = scroll_to_center(find_element("cm-content", parent=cell))
            editor.click()
            editor.send_keys(Keys.CONTROL, "a")
            editor.send_keys(f'two_distances = [{answer}]; lab.check("two_distances")')
            editor.send_keys(Keys.CONTROL, Keys.ENTER)
            find_element("jp-OutputArea-output", expected_feedback, cell)

        picture = scroll_to_center(find_element("widget-image"))
        for interact in (
            lambda: find_element("noUi-handle").send_keys(Keys.ARROW_RIGHT),
            picture.click,
        ):
            previous_source = picture.get_attribute("src")
            interact()
            assert find_element("widget-image", condition=f"@src != '{previous_source}'") == picture

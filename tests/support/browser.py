"""Headless Chromium, with no network, and a report's page within it."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By

DESKTOP, PHONE = (1200, 900), (360, 740)


@contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # The sandbox cannot start as root, as in a container. No name resolves to any host.
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given the driver's path, Selenium downloads nothing and reports to nobody.
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


class Page:
    def __init__(self, driver, path, size=DESKTOP, theme="light"):
        self.driver = driver
        self.resize(*size)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        driver.get(path.as_uri())
        self.wait_for_drawing()

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def wait_for_drawing(self):
        """Returns the seconds since the page began to load. Charts take their size in a frame."""
        return self.driver.execute_async_script(
            "const done = arguments[0], later = requestAnimationFrame;"
            "later(() => later(() => later(() => done(performance.now() / 1000))));"
        )

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector
        )

    def charts(self, section):
        """Each caption in a section, with its chart's datasets as lists of points."""
        return self.evaluate(
            """Object.fromEntries([...document.querySelectorAll(arguments[0])]
                .filter((figure) => figure.chart)
                .map((figure) => [figure.firstChild.textContent,
                                  figure.chart.data.datasets.map(({data}) => data)]))""",
            f"#{section} figure",
        )

    def console(self):
        """What has been logged since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def save_picture(self, path):
        width, height = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        self.resize(width, height)
        self.wait_for_drawing()
        self.driver.save_screenshot(str(path))

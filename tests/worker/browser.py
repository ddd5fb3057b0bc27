"""Headless Chromium, kept off the network."""

import os

from selenium import webdriver
from selenium.webdriver import Keys

from tests.support import program, wait_until

QUIET_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1320,1000",
)
_EACH_TEXT = """
    const texts = [...document.querySelectorAll("body *")]
      .filter((element) => element.checkVisibility() && !element.matches("title"))
      .flatMap((element) => [...element.childNodes])
      .filter((node) => node.data?.trim());
"""


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*QUIET_FLAGS, "--no-sandbox") if as_root else QUIET_FLAGS:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def emulate(browser, width=1280, scheme="light", media="screen"):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})


def long_names(count):
    """Class names that differ only at the end, and one in Arabic."""
    names = [f"customer_support_billing_and_refunds_{number:02}" for number in range(count - 1)]
    return [*names, "خدمة العملاء!"]


def cut_off(browser):
    """The texts that spill out of their cell, or are hidden to the side of the page or a box."""
    return browser.execute_script(
        _EACH_TEXT
        + """
        return texts.filter((text) => {
          const range = new Range();
          range.selectNode(text);
          const { left, right } = range.getBoundingClientRect();
          for (let box = text.parentElement; box; box = box.parentElement) {
            const edges = box.getBoundingClientRect();
            const clips = getComputedStyle(box).overflowX !== "visible";
            const holds = clips || box.matches("td, th, html");
            if (holds && (left < edges.left - 1 || right > edges.right + 1)) return true;
          }
        }).map((text) => text.data);
        """
    )


def faint(browser):
    """The texts whose contrast with what lies behind them is under WCAG's 4.5 to 1."""
    return browser.execute_script(
        _EACH_TEXT
        + """
        const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
        const paint = (colour, alpha = 1) => {
          Object.assign(canvas, { fillStyle: colour, globalAlpha: alpha }).fillRect(0, 0, 1, 1);
          const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((level) =>
            level <= 10 ? level / 3295 : ((level / 255 + 0.055) / 1.055) ** 2.4);
          return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
        };
        return texts.filter((text) => {
          const styles = [];
          for (let box = text.parentElement; box; box = box.parentElement)
            styles.unshift(getComputedStyle(box));
          const behind = styles.map((style) => paint(style.backgroundColor)).at(-1);
          const { fill, color } = styles.at(-1);
          const opacity = styles.reduce((product, style) => product * style.opacity, 1);
          const ink = paint(text.parentElement.closest("svg") ? fill : color, opacity);
          return Math.max(ink / behind, behind / ink) < 4.5;
        }).map((text) => text.data);
        """
    )


def scrolling_boxes(browser):
    return browser.execute_script(
        """return [...document.querySelectorAll("body *")].filter((box) =>
          getComputedStyle(box).overflowY === "auto" && box.scrollHeight > box.clientHeight + 1)"""
    )


def check_keyboard_reaches_everything(browser):
    """Tab stops at each box that scrolls, the box has a name, and End shows its last row."""
    boxes = scrolling_boxes(browser)
    for _ in range(len(boxes) + 20):
        webdriver.ActionChains(browser).send_keys(Keys.TAB).perform()
        if (box := browser.switch_to.active_element) in boxes:
            assert box.accessible_name
            box.send_keys(Keys.END)
            left = "const [b] = arguments; return b.scrollHeight - b.clientHeight - b.scrollTop"
            wait_until(lambda box=box, left=left: browser.execute_script(left, box) < 2, seconds=20)
            boxes.remove(box)
        if not boxes:
            return
    raise AssertionError(f"Tab never reached {[box.text[:40] for box in boxes]}")

"""Drives Chromium for the dashboard's tests: one JSON command on each line in, and one JSON answer on each line out."""

import json
import shutil
import sys
from contextlib import suppress

from playwright.sync_api import Error, expect, sync_playwright

TIMEOUT_MS = 60_000


class Browser:
    def __init__(self, playwright):
        path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        assert path, "Chromium is not installed; scripts/test does that"
        self.browser = playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])
        self.context = None
        self.faults = []

    def device(self, width, language, is_dark):
        """Another device, with the cookies of the last one."""
        state = self.context.storage_state() if self.context else None
        if self.context:
            self.context.close()
        is_phone = width < 600
        self.context = self.browser.new_context(
            storage_state=state,
            viewport={"width": width, "height": 780},
            locale=language,
            color_scheme="dark" if is_dark else "light",
            is_mobile=is_phone,
            has_touch=is_phone,
            ignore_https_errors=True,
        )
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        # A page has its text before its styles and its script. Every step looks inside `loaded`, and so waits for them.
        self.page.add_init_script("addEventListener('load', () => document.documentElement.toggleAttribute('loaded'))")
        self.loaded = self.page.locator("html[loaded]")
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", lambda message: "Content Security" in message.text and self.faults.append(message.text))

    def control(self, name, within):
        place = self.loaded.locator(f'[id="{within}"]') if within else self.loaded
        roles = [place.get_by_role(role, name=name, exact=True) for role in ("button", "link")]
        return roles[0].or_(roles[1])

    def open(self, address):
        self.page.goto(address)

    def press(self, name, within):
        self.control(name, within).click()

    def press_twice(self, name):
        self.control(name, None).dblclick(delay=80)

    def follow(self, text):
        self.loaded.locator("main a").filter(has_text=text).first.click()

    def type(self, label, text):
        self.loaded.get_by_label(label).locator("visible=true").first.fill(text)

    def choose(self, label, option):
        self.loaded.get_by_label(label).locator("visible=true").select_option(label=option)

    def attach(self, path):
        self.loaded.locator("form:not([aria-busy]) [type=file]").set_input_files(path)

    def key(self, key):
        self.loaded.wait_for()
        self.page.keyboard.press(key)

    def sees(self, text):
        expect(self.loaded.locator("body")).to_contain_text(text, use_inner_text=True, timeout=TIMEOUT_MS)

    def lacks(self, text):
        expect(self.loaded.locator("body")).not_to_contain_text(text, use_inner_text=True, timeout=TIMEOUT_MS)

    def until(self, expression):
        for _ in range(TIMEOUT_MS // 50):
            # A navigation may cut the evaluation short.
            with suppress(Error):
                if value := self.evaluate(expression):
                    return value
            self.page.wait_for_timeout(50)
        raise TimeoutError(expression)

    def evaluate(self, expression):
        self.loaded.wait_for()
        return self.page.evaluate(expression)

    def lose_next_answer(self):
        """The next form reaches the gateway, and its answer does not come back."""

        def lose(route):
            if route.request.method != "POST" or lost:
                return route.continue_()
            lost.append(route.fetch())
            route.abort()

        lost = []
        self.page.route("**/*", lose)

    def screenshot(self, path):
        """The window is made as tall as the page, so that fixed bars stand at its end."""
        size = self.page.viewport_size
        self.page.set_viewport_size({**size, "height": self.evaluate("document.documentElement.scrollHeight")})
        self.page.screenshot(path=path, animations="disabled")
        self.page.set_viewport_size(size)


with sync_playwright() as playwright:
    browser = Browser(playwright)
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        try:
            answer = {"value": getattr(browser, command)(*arguments)}
            assert not browser.faults, browser.faults
        except (AssertionError, Error) as error:
            answer = {"error": f"{error}\nThe page:\n{browser.page.inner_text('body')}"}
        print(json.dumps(answer), flush=True)

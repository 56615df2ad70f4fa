import os
import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    if not (program := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed.")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=program)

import os
import shutil

import pytest
from helpers import ROOT, SHARED, save
from hypothesis import settings
from pages import DESKTOP, Browser, lacking
from playwright.sync_api import sync_playwright

import replygraph
from replygraph.api import convert
from replygraph.encoders import ENCODERS, Encoder, EncoderUnavailableError
from replygraph.models.registry import model_path

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--update-golden", action="store_true", help="rewrite the expected results in tests/golden"
    )


@pytest.fixture(scope="session")
def fast():
    return replygraph.load_model("fast")


@pytest.fixture(scope="session")
def default():
    return replygraph.load_model("default")


@pytest.fixture(scope="session")
def encoder():
    """The English sentence encoder, which `ranker` and some stored folders download."""
    try:
        return Encoder.from_hub(ENCODERS["minilm"])
    except EncoderUnavailableError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def with_encoder(tmp_path_factory):
    """The folder of the first release's `default`. Its token table is still that of `fast`."""
    folder = tmp_path_factory.mktemp("stored") / "model-v1-encoder"
    shutil.copytree(ROOT / "tests" / "stored" / folder.name, folder)
    for file in ("tokenizer.json", "tokens.safetensors"):
        shutil.copy(model_path("fast") / file, folder)
    return folder


@pytest.fixture(scope="session")
def corpus():
    if not (SHARED / "data").is_dir():
        pytest.skip("no labelled corpora; set REPLYGRAPH_SHARED to the folder that holds data/")
    return SHARED / "data"


@pytest.fixture
def load(tmp_path):
    """Saves the content as a file, and gives the messages that `convert` reads from it."""

    def load(content, name="chat.txt", **options):
        return list(convert(save(tmp_path / name, content), **options))

    return load


@pytest.fixture(scope="module")
def tab():
    path = shutil.which("chromium")
    if path is None:
        lacking("`chromium` on the PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        context = chromium.new_context(viewport=DESKTOP, offline=True)
        context.set_default_timeout(20_000)
        yield context.new_page()


@pytest.fixture
def browser(tab, tmp_path):
    """Each test that uses it also shows that the page makes no request and raises no error."""
    browser = Browser(tab, tmp_path)
    yield browser
    assert browser.close() == []

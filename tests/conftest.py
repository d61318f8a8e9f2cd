import os
from pathlib import Path

import pytest
from helpers import ROOT
from hypothesis import settings

import replygraph
from replygraph.features.encoder import EncoderUnavailableError

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def fast():
    return replygraph.load_model("fast")


@pytest.fixture(scope="session")
def default():
    try:
        return replygraph.load_model("default")
    except EncoderUnavailableError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("REPLYGRAPH_SHARED", ROOT.parent / "shared")) / "data"
    if not folder.is_dir():
        pytest.skip("no labelled corpora; set REPLYGRAPH_SHARED to the folder that holds data/")
    return folder

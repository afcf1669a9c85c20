from importlib import import_module

import pytest


@pytest.fixture(scope="module", params=["kernellab.golden", "kernellab_engine"], ids=["golden", "engine"])
def builder(request):
    return import_module(request.param).Builder()

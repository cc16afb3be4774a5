"""Fixtures that repeat a test on each device, and with each library's arrays."""

import pytest
from places import PLACES, need_gpu


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture(params=PLACES)
def place(request):
    return PLACES[request.param]()

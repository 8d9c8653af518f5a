import importlib.util

import pytest


@pytest.fixture(autouse=True, scope="module")
def _one_torch_thread():
    """The references are tiny, and on a busy machine waking threads for them triples the time."""
    if not importlib.util.find_spec("torch"):
        yield
        return
    import torch

    earlier = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(earlier)

import pytest

from studies import mirroring


@pytest.fixture(scope="module", autouse=True)
def unmirrored():
    with mirroring(on=False):
        yield

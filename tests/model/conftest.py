import pytest


@pytest.fixture(scope="module")
def interpreted():
    """Fit by the Laplace approximation, which compiles nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hiervar.model.inference.hierarchy.LARGEST_NUTS_FIT", 0)
        yield

import numba
import numpy as np
import pytest
import torch

from harness.kernels.cpu import products, scratch
from harness.kernels.engine import use_threads


def matrix(rng, rows, columns, transposed=False):
    """A window of a larger array, so that its rows are not adjacent."""
    if transposed:
        return matrix(rng, columns, rows).T
    return rng.standard_normal((rows, columns + 3), np.float32)[:, 1:-2]


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize("widest", {0, products.WIDEST})
@pytest.mark.parametrize("plus", ["nothing", "row", "matrix", "out"])
def test_a_product_equals_numpys_and_writes_only_its_result(plus, widest, threads, monkeypatch):
    use_threads(threads)
    monkeypatch.setattr(products, "WIDEST", widest)
    rng = np.random.default_rng(0)
    for columns in (*range(135), 473, 1024, 1025):
        rows, depth = rng.choice([0, 1, 2, 5, 6, 13, 129, 300], 2)
        left, right = matrix(rng, rows, depth, rng.integers(2)), matrix(rng, depth, columns, rng.integers(2))
        room = rng.standard_normal((rows + 2, columns + 20), np.float32)
        out, expected = room[1:-1, 2:-18], room.copy()
        added = {"row": matrix(rng, 1, columns)[0], "matrix": matrix(rng, rows, columns), "out": out}.get(
            plus
        )
        expected[1:-1, 2:-18] = np.einsum("ik,kj->ij", left, right, dtype=float) + (
            0 if added is None else added
        )
        products.product(left, right, added, out)
        np.testing.assert_allclose(room, expected, rtol=0, atol=2e-4)


def test_a_product_of_shapes_that_do_not_fit_is_refused():
    with pytest.raises(ValueError, match="does not give"):
        products.product(np.ones((2, 3), "f"), np.ones((4, 5), "f"))


def test_scratch_memory_is_lent_again_only_once_no_view_or_tensor_holds_it(monkeypatch):
    monkeypatch.setattr(scratch, "_blocks", {})
    held = torch.from_numpy(scratch.empty(300, 100)[:, 1:])[5:].zero_()
    other = scratch.empty(300, 100)
    other[:], address = 1, other.ctypes.data
    assert not held.any() and address % 64 == 0
    del other
    assert scratch.empty(290, 100).ctypes.data == address


def test_scratch_keeps_a_bounded_amount(monkeypatch):
    monkeypatch.setattr(scratch, "_blocks", {})
    held = [scratch.empty(2**22) for _ in range(20)]
    assert len({array.ctypes.data for array in held}) == 20
    assert sum(size * len(blocks) for size, blocks in scratch._blocks.items()) <= scratch._KEPT

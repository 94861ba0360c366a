import numpy as np
import pytest
from scipy import special

from app.core.learning.forward import sigmoid_network
from app.core.learning.kelm import RbfExpansion
from app.core.learning.transfer_kernel import Scale


def test_the_sigmoid_is_right_to_single_precision_and_saturates():
    inputs = np.float32([*np.linspace(-40, 40, 4001), -3e38, 3e38])[:, None]
    found = sigmoid_network(inputs, np.float32([[1], [0]]), np.float32([[1]]))
    np.testing.assert_allclose(found, special.expit(inputs.astype(float)), rtol=3e-6, atol=1e-13)


def test_scales_on_the_same_columns_on_others_and_on_none_equal_double_precision():
    rng = np.random.default_rng(0)
    scales = Scale(0, 5, 1.0), Scale(0, 5, 2.5), Scale(2, 4, 0.5), Scale(0, 0, 1.0)
    expansion = RbfExpansion(scales, rng.normal(size=(37, 5)), rng.normal(size=(4, 37, 3)))
    rows = np.float32([*rng.normal(size=(9, 5)), [1e30] * 5])
    np.testing.assert_allclose(expansion.scores(rows), expansion.predict(rows.astype(float)), atol=1e-5)


def test_rows_of_another_width_are_refused():
    rows = np.zeros((1, 3), np.float32)
    with pytest.raises(ValueError, match="do not agree"):
        sigmoid_network(rows, np.zeros((3, 4), np.float32), np.zeros((2, 4), np.float32))
    with pytest.raises(ValueError, match="different features"):
        RbfExpansion((Scale(0, 2, 1.0),), np.zeros((4, 2)), np.zeros((1, 4, 2))).scores(rows)

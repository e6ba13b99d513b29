import io

import numpy as np
from PIL import Image
from sklearn.pipeline import make_pipeline

from helpers import plots
from helpers.linear import LogisticRegression
from helpers.plots.picture import compute_digest, encode_png


def test_encode_png_keeps_white_distinct_from_light_tint():
    pixels = np.full((20, 20, 3), (246, 244, 250), dtype=np.uint8)
    pixels[:5] = 255
    decoded = Image.open(io.BytesIO(encode_png(Image.fromarray(pixels)))).convert("RGB")
    assert decoded.getpixel((0, 0)) == (255, 255, 255)
    assert decoded.getpixel((0, 19)) != (255, 255, 255)


def test_digest_ignores_rounding_errors_but_detects_changes():
    values = np.arange(-2000, 2000) / 16
    assert compute_digest(values) == compute_digest(np.nextafter(values, np.inf))
    assert compute_digest(values) != compute_digest(values + 0.01)


def test_boundaries_digest_excludes_solver_predictions_in_nested_pipeline():
    X = np.array([[0, 0], [1, 2], [3, 1], [4, 4]])
    y = list("aabb")
    solver = LogisticRegression()
    model = make_pipeline(make_pipeline(solver)).fit(X, y)
    before = plots.boundaries({"model": model}, X, y)
    solver.intercept_ = solver.intercept_ + 0.1
    after = plots.boundaries({"model": model}, X, y)
    assert before.png != after.png
    assert before.digest == after.digest

"""Random data sets and their fits for static images. The page generates its own in `sampling.js`."""

from dataclasses import dataclass

lazy import numpy as np

from bvsym.report.chart import Series

_SEED = 8


@dataclass(frozen=True)
class Sampling:
    """`count` data sets of `n` labels of the sine, with noise of standard deviation `noise`.

    A single data set is drawn with its points, and several as a bundle of faint fits.
    """

    degree: int
    n: int
    noise: float
    count: int
    color_index: int

    def generate_series(self) -> list[Series]:
        rng = np.random.default_rng(_SEED)
        inputs = rng.uniform(-1, 1, (self.count, self.n))
        labels = np.sin(np.pi * inputs) + rng.normal(0, self.noise, inputs.shape)
        ends = (-1, 1)
        fits = [np.polyval(np.polyfit(x, y, self.degree), ends) for x, y in zip(inputs, labels, strict=True)]
        if self.count > 1:
            return [
                Series(f"{self.count} fits", ends, fit.tolist(), "faint", self.color_index) for fit in fits
            ]
        data = Series("data", inputs[0].tolist(), labels[0].tolist(), "points")
        return [Series("fit", ends, fits[0].tolist(), "line", self.color_index), data]

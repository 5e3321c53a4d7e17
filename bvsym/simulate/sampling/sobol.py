"""Scrambled Sobol points, one row for each coordinate.

`scipy.stats.qmc.Sobol` yields the same sequence, but for the 64 scramblings of a run it measured 4 times
slower in 2 dimensions, 19 times in 20 and 70 times in 100, and it adds 0.6 s of imports.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bvsym.simulate.arrays import FloatArray

MAX_DIMENSIONS = 1024
MAX_INDEX_BITS = 40
_MANTISSA = 52
# The bits of 1 + 2^-52. Over a mantissa with its last bit clear, they keep points off 0 and 1.
_JUST_OVER_ONE = np.uint64(0x3FF0000000000001)


@cache
def _read_direction_table() -> list[str]:
    lines = Path(__file__).with_name("sobol-directions.txt").read_text(encoding="ascii").splitlines()
    return [line for line in lines if not line.startswith("#")]


@cache
def get_direction_numbers(dimensions: int, count: int) -> NDArray[np.uint64]:
    """The first `count` direction numbers of each dimension, as binary fractions of 52 bits."""
    rows = [[1] * count]
    for line in _read_direction_table()[: dimensions - 1]:
        polynomial, *numbers = map(int, line.split())
        degree = len(numbers)
        while len(numbers) < count:
            following = numbers[-degree]
            for lag in range(1, degree + 1):
                if polynomial >> (degree - lag) & 1:
                    following ^= numbers[-lag] << lag
            numbers.append(following)
        rows.append(numbers[:count])
    return np.array(rows, dtype=np.uint64) << _get_bit_positions(count)


def _get_bit_positions(count: int) -> NDArray[np.uint64]:
    return np.arange(_MANTISSA - 1, _MANTISSA - 1 - count, -1, dtype=np.uint64)


def generate_sobol_batches(
    rng: np.random.Generator, dimensions: int, start: int, stop: int, batch: int
) -> Iterator[FloatArray]:
    """Points `start` to `stop` of the scrambling that `rng` picks, in arrays of shape (dimensions, batch).

    `batch` is a power of two that divides `start` and `stop`. The scrambling is Matoušek's: a random
    triangular matrix and a digital shift, so that each point is uniform on the open cube.
    """
    count = max(1, (stop - 1).bit_length())
    random = rng.integers(1 << _MANTISSA, size=(dimensions, MAX_INDEX_BITS + 1), dtype=np.uint64)
    random &= ~np.uint64(1)
    diagonal = np.uint64(1) << _get_bit_positions(count)
    columns = diagonal | (random[:, :count] & (diagonal - np.uint64(1)))
    present = (get_direction_numbers(dimensions, count)[:, :, None] & diagonal) != 0
    scrambled = np.bitwise_xor.reduce(present * columns[:, None, :], axis=2)

    first = np.empty((dimensions, batch), dtype=np.uint64)
    first[:, 0] = random[:, -1] | _JUST_OVER_ONE
    for bit in range(batch.bit_length() - 1):
        np.bitwise_xor(first[:, : 1 << bit], scrambled[:, bit, None], out=first[:, 1 << bit : 2 << bit])
    for index in range(start, stop, batch):
        bits = [bit for bit in range(count) if index >> bit & 1]
        points = (first ^ np.bitwise_xor.reduce(scrambled[:, bits], axis=1, keepdims=True)).view(np.float64)
        points -= 1.0
        yield points

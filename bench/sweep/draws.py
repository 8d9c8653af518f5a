"""The random choices that every workload shares: sizes, dtype, layout and the range of values."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

MOST_ROWS, MOST_FEATURES, MOST_UNITS = 1_000_000, 2_000, 50_000
MOST_VALUES = 16_000_000  # in one array
LAYOUTS = {"C order": 0.6, "Fortran order": 0.2, "DataFrame": 0.2}
RANGES = {"normal": 0.7, "saturated": 0.15, "near-subnormal": 0.15}


@dataclass
class Workload:
    title: str
    call: object
    peers: dict  # for each name, a function that prepares the peer's call
    has_answer: bool = True


class Draw:
    def __init__(self, seed, number):
        self.rng = np.random.default_rng([seed, number])
        self.dtype = np.dtype(self.pick(["float32", "float64"]))
        self.layout, self.range = self.pick(LAYOUTS), self.pick(RANGES)

    def __str__(self):
        return f"{self.dtype}, {self.layout}, {self.range}"

    def pick(self, choices):
        """One of a list, or of a dictionary's keys by their shares."""
        shares = list(choices.values()) if isinstance(choices, dict) else None
        return list(choices)[self.rng.choice(len(choices), p=shares)]

    def count(self, most, least=1):
        """Every order of magnitude is as likely."""
        return int(math.exp(self.rng.uniform(math.log(least), math.log(most + 1))))

    def shape(self, most_terms, features=(MOST_FEATURES, 1), units=(MOST_UNITS, 1)):
        """Rows, features and units, whose product keeps the slowest peer near a second."""
        while True:
            n, d, m = self.count(MOST_ROWS), self.count(*features), self.count(*units)
            if n * d * m <= most_terms and max(n * d, n * m, d * m) <= MOST_VALUES:
                return n, d, m

    def normal(self, *shape):
        return self.rng.standard_normal(shape, self.dtype)

    def values(self, *shape):
        tiny = 4 * np.finfo(self.dtype).smallest_normal
        return self.normal(*shape) * {"normal": 1, "saturated": 50}.get(self.range, tiny)

    def arranged(self, rows):
        """What the user passes."""
        if self.layout == "C order":
            return rows
        columns = np.asfortranarray(rows)
        return pd.DataFrame(columns, copy=False) if self.layout == "DataFrame" else columns


def after_reading(call, *tables):
    """A peer that was prepared on a DataFrame's memory still has to ask pandas for it."""
    frames = [table for table in tables if isinstance(table, pd.DataFrame)]

    def read_and_call():
        for frame in frames:
            frame.to_numpy()
        return call()

    return read_and_call if frames else call


def array_of(table):
    return np.asarray(table) if isinstance(table, np.ndarray) else table.to_numpy()

"""Runs the numbered workloads of one seed, and prints a line of JSON for each."""

import json
import sys
import warnings

from bench.sweep import arrays, distances, layers, models
from bench.sweep.draws import Draw
from bench.sweep.plan import family_of
from bench.sweep.race import race


def main(seed, *numbers):
    warnings.simplefilter("ignore")
    makers = vars(arrays) | vars(distances) | vars(layers) | vars(models)
    for number in numbers:
        draw = Draw(seed, number)
        workload = makers[family_of(number)](draw)
        seconds, differing = race(workload, draw.dtype)
        result = {"number": number, "title": f"{workload.title}, {draw}"}
        print(json.dumps(result | {"seconds": seconds, "differing": differing}), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

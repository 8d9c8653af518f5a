"""Times seeded random workloads beside their fastest peers, and lists them from the worst."""

import argparse

from bench.sweep import report
from bench.sweep.plan import FAMILIES, family_of, kernel_sets

parser = argparse.ArgumentParser("python -m bench.sweep", description=__doc__)
parser.add_argument("seed", type=int)
parser.add_argument("numbers", type=int, nargs="*", help="only these workloads of the seed")
parser.add_argument("--count", type=int, default=260)
parser.add_argument("--family", choices=FAMILIES, nargs="+", default=list(FAMILIES))
parser.add_argument("--isa", choices=kernel_sets(), help="for every workload, not drawn")
parser.add_argument("--threads", type=int, choices=[1, 2], default=1, help="with --isa")
parser.add_argument("--compile", action="store_true", help="add torch.compile, at seconds each")
options = parser.parse_args()

drawn = [n for n in range(options.count * len(FAMILIES)) if family_of(n) in options.family]
results = report.run(
    options.seed,
    options.numbers or drawn[: options.count],
    options.isa and (options.isa, options.threads),
    {"SWEEP_TORCH_COMPILE": "1"} if options.compile else {},
)
print(*map(report.describe, results), "", report.summary(results), sep="\n")

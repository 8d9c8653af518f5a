"""Figure 3 of the survey: a Gaussian unit under Minkowski distances."""

import matplotlib.pyplot as plt

from fasttf import plot

figure, panels = plt.subplots(2, 3, figsize=(10, 5.6), layout="constrained")
for p, axes in zip([0.5, 0.7, 1, 2, 3, 10], panels.flat, strict=True):
    unit = plot.example_unit("gaussian", metric="minkowski", metric_params={"p": p})
    plot.contours(unit, ax=axes).set_title(f"p = {p}")
figure.savefig("minkowski_contours.png")

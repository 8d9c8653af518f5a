"""Figure 12 of the survey: functions that stand in for the Gaussian, scaled to a peak of 1."""

import matplotlib.pyplot as plt
import numpy as np

from fasttf import outputs

plt.style.use("tableau-colorblind10")
r = np.linspace(-3.5, 3.5, 701)
figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")

names = ["gaussian", "g1", "g2", "g3", "g4", "cubic_bspline", "quadratic_bspline"]
for index, name in enumerate(names):
    values = getattr(outputs, name)(r)
    axes.plot(r, values / values.max(), ["-", "--", "-.", ":"][index % 4], label=name)

axes.set(xlabel="r, the distance from the centre", ylabel="scaled activity")
axes.legend()
figure.savefig("gaussian_like.png")

"""Figure 5 of the survey: sigmoids scaled to 0 to 1, with slopes fitted to the logistic."""

import matplotlib.pyplot as plt
import numpy as np

from fasttf import outputs

plt.style.use("tableau-colorblind10")
x = np.linspace(-10, 10, 801)
logistic = outputs.logistic(x)
figure, (curves, gaps) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

for index, name in enumerate(["logistic", "tanh", "arctan", "s1", "s2", "s3", "s4"]):
    function = getattr(outputs, name)
    low, high = function(np.array([-np.inf, np.inf]))
    tries = {s: (function(x, s=s) - low) / (high - low) for s in np.arange(5, 301) / 100}
    slope = min(tries, key=lambda s: np.square(tries[s] - logistic).sum())
    style = {"color": f"C{index}", "linestyle": ["-", "--", "-.", ":"][index % 4]}
    curves.plot(x, tries[slope], label=f"{name}, s = {slope:g}", **style)
    gaps.plot(x, tries[slope] - logistic, **style)

curves.set(xlabel="net input", ylabel="scaled activity")
gaps.set(xlabel="net input", ylabel="difference from the logistic")
curves.legend()
figure.savefig("sigmoids.png")

"""McCaughan, Medler & Dawson's Table 1: one value unit learns 3-parity, and its bands show how."""

import itertools

import matplotlib.pyplot as plt
import numpy as np

import fasttf
from fasttf import Layer, Network, analysis, plot

X = np.array(list(itertools.product([0, 1], repeat=3)))
is_odd = X.sum(axis=1) % 2

# Most starts succeed, and the others stall.
for seed in itertools.count():
    weights = np.random.default_rng(seed).uniform(-0.3, 0.3, (1, 4))
    layers = [Layer.from_params("value_unit", w=w) for w in np.hsplit(weights, [3])]
    start = Network(layers, feature_names="abc")
    net, history = fasttf.train(
        start, X, is_odd, "value_unit", "sgd", 2000, learning_rate=0.1, schedule="constant"
    )
    if abs(net.predict(X) - is_odd).max() < 0.1:
        break

parity = np.where(is_odd, "odd", "even")
print(analysis.banding(net, X, parity))

figure, panels = plt.subplots(3, figsize=(7, 8), layout="constrained")
plot.history(history, ax=panels[0])
plot.density(net, X, parity, ax=panels[1])
plot.regions("value_unit", ax=panels[2])
figure.savefig("parity_bands.png")

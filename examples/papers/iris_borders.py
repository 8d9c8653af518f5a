"""Figure 30 of the survey: Iris borders of a sigmoid network, plain and on a Minkowski sphere."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris

import fasttf
from fasttf import Layer, Network, Scale, plot
from fasttf.transforms import MinkowskiSphere

iris = load_iris(as_frame=True)
X, y = iris.data.iloc[:, 2:], iris.target_names[iris.target]
scale = Scale(X.mean(), 1 / X.std())

figure, panels = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
for p, axes in zip([None, 0.5, 1, 1.5, 2, 7], panels.flat, strict=True):
    if p is None:
        title, stages = "4 hidden units", [Layer("logistic", 2, 4), Layer("softmax", 4, 3)]
    else:
        radius = 1.2 * MinkowskiSphere.fit(scale(X), p).options["radius"]
        title, stages = f"p = {p}", [MinkowskiSphere(2, p, radius), Layer("softmax", 3, 3)]
    net = Network([scale, *stages], classes=iris.target_names, feature_names=X.columns)
    net, _ = fasttf.train(fasttf.initialize(net, X, y), X, y, optimizer="lbfgs", weight_decay=1e-5)
    plot.borders(net, X, y, ax=axes).set_title(f"{title}: {(net.predict(X) == y).mean():.1%} right")
    axes.get_legend().set_visible(axes is panels[0, -1])
figure.savefig("iris_borders.png", dpi=90)

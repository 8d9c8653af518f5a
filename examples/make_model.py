"""Writes iris.ftf, the model that the other examples load."""

from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fasttf

iris = load_iris(as_frame=True)
model = make_pipeline(StandardScaler(), MLPClassifier(max_iter=2000, random_state=0))
model.fit(iris.data, iris.target_names[iris.target])
fasttf.convert(model).save("iris.ftf")

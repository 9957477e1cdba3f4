"""Sweep how often a shortcut agrees with the class, and print a classifier's accuracy on its worst group."""

from pathlib import Path

from sklearn.linear_model import LogisticRegression

import worldgen as wg

for agreement in 0.5, 0.9, 0.99:
    world = wg.load(Path(__file__).with_name("shortcut.yaml"), parameters={"agreement": agreement})
    train = world.samples(1000)[:]
    classifier = LogisticRegression(max_iter=1000).fit(train["image"].reshape(1000, -1) / 255, train["outcomes"][:, 0])

    accuracies = []
    for shape in world.levels["shape"]:
        for paint in world.levels["paint"]:
            test = world.do(shape=shape, paint=paint).samples(250)[:]
            accuracies.append(classifier.score(test["image"].reshape(250, -1) / 255, test["outcomes"][:, 0]))
    print(f"agreement {agreement:.2f}: worst-group accuracy {min(accuracies):.2f}")

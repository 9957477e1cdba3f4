"""Colour each digit mostly by its class, and test a classifier on unseen digits whose colours mean nothing.

Run it as `python coloured_digits.py mnist.npz`, or with a folder that has one for each digit.
"""

import sys
from pathlib import Path

from sklearn.linear_model import RidgeClassifier

import worldgen as wg

for agreement in 0.1, 0.995:
    scene = Path(__file__).with_suffix(".yaml")
    world = wg.load(scene, assets={"digits": sys.argv[1]}, parameters={"agreement": agreement})
    train = world.split("train").samples(2000)[:]
    test = world.split("test").do(colour="random()").samples(1000)[:]
    classifier = RidgeClassifier(alpha=30).fit(train["image"].reshape(2000, -1) / 255, train["levels"][:, 0])
    accuracy = classifier.score(test["image"].reshape(1000, -1) / 255, test["levels"][:, 0])
    print(f"agreement {agreement}: accuracy with random colours {accuracy:.2f}")

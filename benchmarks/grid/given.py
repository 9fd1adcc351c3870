"""Models that trueerror must refit. They are cheap, so that the time around each fit shows."""

import numpy as np


def tree(depth=3):
    from sklearn.tree import DecisionTreeRegressor  # which a command on `line` must not pay for

    return DecisionTreeRegressor(max_depth=depth, splitter="random", max_features=3, random_state=0)


def stump():
    return tree(1)


def line(train):
    slope, level = np.polyfit(np.asarray(train["x0"]), np.asarray(train["y"]), 1)
    return lambda rows: level + slope * np.asarray(rows["x0"])

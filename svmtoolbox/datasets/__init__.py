"""Small data sets for examples and tests. Each function returns (X, y), and needs no download.

All but `iris` are generated. `n` is the number of rows, and `noise` is the standard deviation of
the Gaussian noise. The same `seed` gives the same data, and None gives new data each time.
"""

from importlib import resources

import numpy as np

from .._support import Array, check_count, check_number

__all__ = ["IRIS_FEATURES", "checkerboard", "circles", "gaussian_mixture", "iris", "moons", "sinc"]

#: The names of the columns of `iris`, which are in centimetres.
IRIS_FEATURES = "sepal length", "sepal width", "petal length", "petal width"


def iris() -> tuple[Array, Array]:
    """150 flowers of three species, with four measurements each. The labels are the species' names.

    Edgar Anderson measured and labelled them, and R. A. Fisher published them in "The use of
    multiple measurements in taxonomic problems", Annals of Eugenics 7 (1936).

    Examples
    --------
    >>> X, y = iris()
    >>> X.shape, str(y[0])
    ((150, 4), 'setosa')
    """
    lines = resources.files(__name__).joinpath("iris.txt").read_text("ascii").splitlines()
    return np.loadtxt(lines), np.repeat(["setosa", "versicolor", "virginica"], 50)


def _begin(n: int, noise: float, seed: int | None) -> tuple[np.random.Generator, Array]:
    """A generator, and n labels -1 and +1 in turn."""
    check_number("noise", noise, closed="[")
    return np.random.default_rng(seed), np.arange(check_count("n", n)) % 2 * 2 - 1


def moons(n: int = 200, *, noise: float = 0.2, seed: int | None = 0) -> tuple[Array, Array]:
    """Two interlocking half circles, with Gaussian `noise` and labels -1 and +1.

    Examples
    --------
    >>> moons(50, noise=0.1)[0].shape
    (50, 2)
    """
    random, y = _begin(n, noise, seed)
    angle = random.uniform(0, np.pi, len(y))
    X = -y[:, None] * np.column_stack([np.cos(angle) - 0.5, np.sin(angle) - 0.25]) + [0.5, 0.25]
    return X + random.normal(0, noise, X.shape), y


def circles(n: int = 200, *, noise: float = 0.1, seed: int | None = 0) -> tuple[Array, Array]:
    """A circle of radius 1/2, labelled +1, inside one of radius 1, with Gaussian `noise`.

    Examples
    --------
    >>> circles(50)[0].shape
    (50, 2)
    """
    random, y = _begin(n, noise, seed)
    angle = random.uniform(0, 2 * np.pi, len(y))
    X = np.where(y > 0, 0.5, 1.0)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return X + random.normal(0, noise, X.shape), y


def checkerboard(
    n: int = 500, *, squares: int = 4, noise: float = 0.0, seed: int | None = 0
) -> tuple[Array, Array]:
    """Points on a board of `squares` by `squares` unit squares, labelled -1 and +1 by colour.

    Gaussian `noise` moves the points after they are labelled, so the classes then overlap.

    Examples
    --------
    >>> checkerboard(50, squares=2)[0].shape
    (50, 2)
    """
    random, y = _begin(n, noise, seed)
    X = random.uniform(0, check_count("squares", squares), (len(y), 2))
    return X + random.normal(0, noise, X.shape), X.astype(int).sum(axis=1) % 2 * 2 - 1


def gaussian_mixture(
    n: int = 200, *, classes: int = 2, components: int = 3, noise: float = 0.5, seed: int | None = 0
) -> tuple[Array, Array]:
    """Points in the plane, where each class is a mixture of `components` Gaussian clusters.

    The classes lie around a circle, and `noise` is each cluster's standard deviation. The labels
    are -1 and +1 for two classes, and 0, 1, 2, ... for more.

    Examples
    --------
    >>> gaussian_mixture(6, classes=3)[1]
    array([0, 1, 2, 0, 1, 2])
    """
    random, signs = _begin(n, noise, seed)
    classes, components = check_count("classes", classes, 2), check_count("components", components)
    angle, y = 2 * np.pi * np.arange(classes) / classes, np.arange(len(signs)) % classes
    centres = classes / 2 * np.column_stack([np.cos(angle), np.sin(angle)])
    means = centres[:, None] + random.normal(0, 0.8, (classes, components, 2))
    X = random.normal(means[y, random.integers(components, size=len(y))], noise)
    return X, signs if classes == 2 else y


def sinc(n: int = 100, *, noise: float = 0.1, seed: int | None = 0) -> tuple[Array, Array]:
    """For regression: y = sin(pi x) / (pi x) plus Gaussian `noise`, for sorted x in [-3, 3].

    Examples
    --------
    >>> sinc(50)[0].shape
    (50, 1)
    """
    random, signs = _begin(n, noise, seed)
    x = np.sort(random.uniform(-3, 3, len(signs)))
    return x[:, None], np.sinc(x) + random.normal(0, noise, len(x))

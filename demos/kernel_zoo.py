"""Decision boundaries and Gram matrices of three kernels, for the same points and solver.

Figure 20 of the gallery. The irises are Fisher's, and ship with scikit-learn.
"""

from sklearn.datasets import load_iris

from polydist import plot
from polydist.kernels import Gaussian, Polynomial
from polydist.svm import SVC

iris = load_iris()
X = iris.data[:, [2, 1]] - iris.data[:, [2, 1]].mean(axis=0)  # petal length and sepal width
y = (iris.target == 1).astype(int)
NAMES = ["others", "versicolor"]
KERNELS = {
    r"Linear: $x \cdot z$": Polynomial(degree=1, gamma=1, coef0=0),
    r"Polynomial: $(x \cdot z + 1)^3$": Polynomial(degree=3, gamma=1, coef0=1),
    r"Gaussian: $\exp(-2\,\Vert x - z \Vert^2)$": Gaussian(gamma=2),
}


def still(theme="slide"):
    boundaries = []
    matrices = []
    for title, kernel in KERNELS.items():
        model = SVC(C=10, kernel=kernel).fit(X, y)
        note = f"{(model.predict(X) != y).sum()} errors on {len(X)} irises"
        picture = plot.Sketch.of(plot.margin(model, X, y, names=NAMES), title, note)
        boundaries.append(picture.drop("support*", "equation", "errors", "slacks"))
        note = "Its Gram matrix, sorted by class"
        matrices.append(plot.gram(kernel, X, [NAMES[k] for k in y], title="", note=note))
    boundaries[0].drop("name_*")  # its legend would make this panel smaller than the others
    return plot.draw(*boundaries, *matrices, theme=theme)


if __name__ == "__main__":
    still().save("kernel_zoo.png")

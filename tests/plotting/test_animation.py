"""Films of trainers at work."""

import re

import numpy as np
import pytest
from drawn import rows_drawn, scatters
from matplotlib import pyplot
from matplotlib.colors import to_hex
from PIL import Image
from problems import EVERY_FORMULATION, FORMULATIONS, sample
from sklearn.svm import SVC

import svmtoolbox as st

X, Y = st.datasets.moons(40, noise=0.3)
SVM = st.SupportVectorMachine(C=10)


@pytest.mark.parametrize(
    ("formulation", "trainer"),
    [("hinge", st.SMO()), ("nu", st.Chunking(size=8)), ("regression", st.ActiveSet())],
)
def test_an_animation_saves_as_a_gif(formulation, trainer):
    rows, y, _ = sample(formulation)
    film = st.animate(FORMULATIONS[formulation](trainer=trainer), rows[:, :2], y, frames=4)
    film.save("training.gif", writer="pillow", dpi=40)
    with Image.open("training.gif") as image:
        assert image.n_frames == 4


def frames(film, read):
    """What `read` finds in the figure, for each frame that is written."""
    found, figure = [], pyplot.gcf()
    film.save("film.gif", "pillow", dpi=20, progress_callback=lambda *_: found.append(read(figure)))
    return found


def test_trainers_run_on_one_clock():
    trainers = {"pairs": st.SMO(), "exact": st.ActiveSet()}
    film = st.animate(SVM, X, Y, trainers=trainers, clock="iterations", frames=5)
    titles = frames(film, lambda figure: [ax.get_title() for ax in figure.axes])
    counts = np.array([[int(re.search(r"iteration (\d+)", t)[1]) for t in row] for row in titles])
    assert (counts == np.minimum(counts.max(axis=1)[:, None], counts[-1])).all()
    assert len(set(counts.max(axis=1))) == 5
    peer = SVC(C=10, gamma=1 / X.var(axis=0).sum(), tol=1e-9).fit(X, Y)
    beta, outputs = peer.dual_coef_[0], peer.decision_function(X[peer.support_])
    optimum = np.abs(beta).sum() - beta @ outputs / 2
    for name, title in zip(trainers, titles[-1]):
        assert title.startswith(name)
        assert "converged" in title
        assert float(re.search(r"objective ([\d.]+)", title)[1]) == pytest.approx(optimum, abs=0.01)


@pytest.mark.parametrize("kind", [st.SMO, st.ActiveSet])
def test_a_frame_is_the_machine_after_so_many_steps_in_the_style_of_the_call(kind):
    rows, y, _ = sample("hinge")
    with pyplot.style.context("dark_background"):
        film = st.animate(SVM, rows, y, trainers=[kind()], frames=10)

    def read(figure):
        (ax,) = figure.axes
        return (
            ax.get_title(),
            rows_drawn(ax, y),
            scatters(ax)[-1],
            ax.get_xticklabels()[0].get_color(),
        )

    title, places, working_set, ink = frames(film, read)[1]
    assert "iteration 1\n" in title
    with pytest.warns(st.ConvergenceWarning):
        early = st.SupportVectorMachine(C=10, trainer=kind(max_iter=1)).fit(rows, y)
    np.testing.assert_allclose(places[:, 0], early.decision_function(rows), atol=1e-9)
    assert np.array_equal(working_set.get_offsets(), places[early.support])
    assert to_hex(ink) == "#ffffff"


def test_a_notebook_gets_a_player_with_every_frame():
    html = st.animate(SVM, X, Y, trainers=[st.SMO()], frames=3)._repr_html_()
    assert len(set(re.findall(r'data:image/png;base64,([^"]*)"', html))) == 3
    assert html.endswith(".play_animation(), 100);</script>")


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="does not show its steps"):
        st.animate(SVM, X, Y, trainers=[SVC()])
    with pytest.raises(ValueError, match="2 Axes"):
        st.animate(SVM, X, Y, trainers=[st.SMO(), st.SMO()], ax=pyplot.gca())
    with pytest.raises(ValueError, match="two of the classes"):
        st.animate(SVM, *st.datasets.iris())


@pytest.mark.parametrize("formulation", EVERY_FORMULATION)
def test_the_plainest_call_shows_training(formulation):
    rows, y, _ = sample(formulation)
    film = st.animate(EVERY_FORMULATION[formulation](), rows[:, :2], y, frames=4)
    titles = frames(film, lambda figure: figure.axes[0].get_title())
    assert len({re.search(r"objective (\S+),", title)[1] for title in titles}) >= 3
    assert ["converged" in title for title in titles] == [False] * 3 + [True]


def test_a_trainer_that_needs_one_round_is_seen_within_it():
    film = st.animate(SVM, X, Y, trainers=[st.Automatic(), st.SMO()], frames=8, legend=False)
    assert not pyplot.gcf().legends
    titles = np.array(frames(film, lambda figure: [ax.get_title() for ax in figure.axes]))
    assert all("iteration 0," in title for title in titles[0])
    middle = next(t for t in titles[:, 0] if "iteration 0" not in t and "converged" not in t)
    assert middle.startswith("Automatic, by Chunking")
    with pytest.warns(st.ConvergenceWarning):
        trainer = st.Automatic(max_iter=int(re.search(r"iteration (\d+)", middle)[1]))
        early = st.SupportVectorMachine(C=10, trainer=trainer).fit(X, Y)
    assert f"objective {early.solution.objective:.5g}," in middle


def test_a_film_of_the_path_shows_each_Cs_own_sets():
    film = st.RegularisationPath(SVM, max_C=100).fit(X, Y).animate(frames=4)
    found = frames(film, lambda f: (f.axes[0].lines[0].get_xdata()[0], f.axes[1].get_title()))
    assert (np.diff([C for C, _ in found]) > 0).all()
    for C, title in found[1:]:
        exact = st.SupportVectorMachine(C=C, trainer=st.ActiveSet(tol=1e-10)).fit(X, Y)
        assert title == f"C = {C:.3g}\n|I| = {len(exact.I)}, |J| = {len(exact.J)}"

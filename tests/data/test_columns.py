"""What each column of a raw table is taken as: a messy one gives the clean one's features."""

import datetime as dt
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as draws
from pyarrow import csv

import svmtoolbox as st

SVM, SVR, EXACT = st.SupportVectorMachine, st.SupportVectorRegression, st.Automatic(tol=1e-9)
X, Y = st.datasets.moons(60)
MOONS = pd.DataFrame(X, columns=["dose", "age"])
LIBRARIES = {"pandas": lambda table: table, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}
MOMENTS = pd.Series(pd.date_range("2021-01-20 06:00", periods=60, freq="30h"))
DAYS = ((MOMENTS - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)).to_numpy()
WAITS = MOMENTS - MOMENTS[0]


def fitted(column, library="pandas", name="it", **settings):
    table = LIBRARIES[library](MOONS.assign(**{name: column}))
    return SVM(**settings).fit(table, Y), table


def features(column, library="pandas", **settings):
    """Those of the column, from a machine that has been saved and loaded."""
    machine, table = fitted(column, library, **settings)
    machine.save(file := io.BytesIO())
    return st.load(io.BytesIO(file.getvalue())).encode(table)[:, 2:]


def taken_as(column, name="it", **settings):
    return fitted(column, name=name, **settings)[0].preparation[2]["taken_as"]


class TestTimes:
    @pytest.mark.parametrize("library", LIBRARIES)
    @pytest.mark.parametrize(
        ("column", "expected"),
        [
            (MOMENTS, DAYS),
            (MOMENTS.astype("datetime64[ns]"), DAYS),
            (MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), DAYS),
            (MOMENTS.dt.date, DAYS // 1),
            (MOMENTS.astype(str), DAYS),
            (MOMENTS.dt.strftime("%Y-%m-%dT%H:%M:%S+06:00"), DAYS - 0.25),
            (MOMENTS.dt.strftime("%d/%m/%Y"), DAYS // 1),
            (MOMENTS.dt.strftime("%m/%d/%y %H:%M"), DAYS),
            (MOMENTS.dt.strftime("%d.%m.%Y"), DAYS // 1),
            (MOMENTS.dt.strftime("%B %d, %Y"), DAYS // 1),
            (MOMENTS.dt.time, DAYS % 1),
            (MOMENTS.dt.strftime("%H:%M"), DAYS % 1),
            (MOMENTS.dt.strftime("%d%b%Y"), DAYS // 1),
            (MOMENTS.dt.strftime("%a, %d %b %Y %H:%M:%S GMT"), DAYS),
            (MOMENTS.dt.strftime("%I:%M %p"), DAYS % 1),
            (WAITS, DAYS - DAYS[0]),
            (WAITS.astype(str), DAYS - DAYS[0]),
            (WAITS.map(pd.Timedelta.isoformat), DAYS - DAYS[0]),
        ],
    )
    def test_they_become_days(self, column, expected, library):
        np.testing.assert_allclose(features(column, library)[:, 0], expected, atol=1e-9, rtol=0)

    @pytest.mark.parametrize("library", LIBRARIES)
    @pytest.mark.parametrize("form", [pd.Series, lambda times: times.astype("string")])
    def test_a_gap_is_filled_and_marked(self, form, library):
        found = features(form(MOMENTS).mask(MOMENTS.index == 0), library)
        np.testing.assert_allclose(found[:2], [[DAYS[1:].mean(), 1], [DAYS[1], 0]])

    def test_any_form_serves_at_prediction(self):
        svm, _ = fitted(MOMENTS.dt.strftime("%d/%m/%Y"))
        forms = "03/04/2021", "2021-04-03", dt.date(2021, 4, 3), pd.Timestamp("2021-04-03")
        assert {svm.encode({"dose": 0, "age": 0, "it": each})[0, 2] for each in forms} == {18720}
        for wrong in 18720, "soon", dt.timedelta(3):
            with pytest.raises(ValueError, match="column 'it'"):
                svm.predict({"dose": 0, "age": 0, "it": wrong})

    def test_day_and_month_that_could_be_swapped(self):
        column = [f"{1 + k % 12:02}/{1 + k // 12:02}/2021" for k in range(60)]
        with pytest.raises(ValueError, match=r"'it', day and month.*'02/01/2021'"):
            fitted(column)
        assert np.diff(features(column, treat={"it": "%d/%m/%Y"})[:2, 0]) == 1
        assert np.diff(features(column, treat={"it": "%m/%d/%Y"})[:2, 0]) == 31
        with pytest.raises(ValueError, match=r"'it'.*no one format.*'31/02/2021'"):
            fitted([*column[:-1], "31/02/2021"])

    def test_a_century_that_is_unclear(self):
        with pytest.raises(ValueError, match="'it', the century of '12/31/55'"):
            fitted(["12/31/55", "01/02/70"] * 30)

    def test_a_slice_shows_them_as_dates(self):
        ax = fitted(MOMENTS)[0].plot(features=["it", "age"], resolution=8)
        ax.figure.canvas.draw()
        assert "Mar" in [text.get_text() for text in ax.get_xticklabels()]
        assert "it = 2021-02-03" in fitted(MOMENTS)[0].plot(at={"it": "2021-02-03"}).get_title()

    def test_a_subclass_is_given_them_as_dates(self):
        class Own(SVM):
            def predict(self, X):
                assert X["it"].dt.year.eq(2021).all()
                return super().predict(X)

        Own().fit(MOONS.assign(it=MOMENTS), Y).plot(features=["it", "age"], resolution=8)


class TestText:
    NUMBERS = np.arange(60) * 37.5 + 1000

    @pytest.mark.parametrize("library", LIBRARIES)
    @pytest.mark.parametrize("mark", ["?", "-", "n/a", " NA", "", "null"])
    def test_numbers_with_a_mark_for_a_gap(self, mark, library):
        clean = np.where(np.arange(60) % 9 == 0, np.nan, self.NUMBERS)
        messy = [mark if np.isnan(value) else f" {value}" for value in clean]
        assert np.array_equal(features(messy, library), features(clean))

    @pytest.mark.parametrize(
        "form", ["${}", "{:,}", "{} €", "{}%", "{} kg", "{}kg", "USD {}", "({})"]
    )
    def test_dressed_numbers_are_refused_by_name(self, form):
        with pytest.raises(ValueError, match=r"'it'.*1,?000\.0"):
            fitted([form.format(value) for value in self.NUMBERS])

    def test_numbers_with_a_few_words(self):
        column = ["refused", *map(str, self.NUMBERS[1:])]
        with pytest.raises(ValueError, match=r"'it'.*'refused'"):
            fitted(column)
        expected = features([np.nan, *self.NUMBERS[1:]])
        assert np.array_equal(features(column, treat={"it": "number"}), expected)

    @pytest.mark.parametrize(
        "values",
        [["1", "2", "3 or more"], ["01234", "90210"], ["10-19", "20-29"], ["none", "unknown"]],
    )
    def test_categories_that_resemble_numbers(self, values):
        assert features(np.resize(values, 60)).shape == (60, len(values))

    @pytest.mark.parametrize("library", ["pandas", "arrow"])
    @pytest.mark.parametrize("values", [np.arange(60) % 3, np.arange(60), MOMENTS])
    def test_a_categorical_type_means_categories(self, values, library):
        found = features(pd.Categorical(values), library)
        assert found.shape[1] == len(set(values))
        assert (found.sum(axis=1) == 1).all()

    def test_every_csv_reader_gives_the_same_features(self):
        text = MOONS.assign(it=["a", "", "NA", "b"] * 15).to_csv(index=False).encode()
        tables = [read(io.BytesIO(text)) for read in (pd.read_csv, pl.read_csv, csv.read_csv)]
        svm = SVM().fit(tables[0], Y)
        for table in tables[1:]:
            np.testing.assert_allclose(svm.encode(table), svm.encode(tables[0]))

    def test_a_few_rows_may_be_read_as_another_type(self):
        for known, later in (["01", "2", "x"], 1), ([1, 2, 3], "1"):
            svm = fitted(known * 20, categorical="it")[0]
            assert svm.encode(MOONS[:1].assign(it=later))[0, 2:].tolist() == [1, 0, 0]

    def test_case_and_space(self):
        clean, messy = (
            np.resize(["North", "South"], 60),
            np.resize(["North", "South ", " north", "SOUTH"], 60),
        )
        assert np.array_equal(features(messy), features(clean))
        assert fitted(clean)[0].encode(MOONS[:1].assign(it="south"))[0, 2:].tolist() == [0, 1]
        assert features(messy, treat={"it": "category"}).shape[1] == 4
        with pytest.raises(ValueError, match="'it', 'Aa' and 'AA'"):
            fitted(np.resize(["Aa", "AA"], 60))


class TestIdentifiers:
    KEYS = 70_000 + np.arange(60)

    @pytest.mark.parametrize(
        "name", ["id", "ID", "customer_id", "PassengerId", "userid", "Order No.", "row", "#", "key"]
    )
    def test_keys(self, name):
        assert taken_as(self.KEYS, name) == "identifier"
        assert taken_as(self.KEYS, name, treat={name: "number"}) == "number"
        assert taken_as(self.KEYS % 20, name) == "number"

    @pytest.mark.parametrize("name", ["year", "t", "step", "time_id", "paid", "price_index"])
    def test_other_whole_numbers(self, name):
        assert taken_as(self.KEYS, name) == "number"

    def test_text_that_never_repeats(self):
        column = [f"p{key}" for key in self.KEYS]
        svm, table = fitted(column)
        assert np.array_equal(svm.alpha, SVM().fit(MOONS, Y).alpha)
        assert np.array_equal(svm.predict(table.assign(it="new")), svm.predict(MOONS))
        assert "it (identifier)" in svm.summary()
        assert b"p70001" not in pickle.dumps(svm)
        assert taken_as(column, categorical="it") == "category"

    def test_a_lone_column_of_many_categories_is_none(self):
        shop = np.arange(600) % 30
        table = pd.DataFrame({"shop": [f"s{k}" for k in shop]})
        assert SVM().fit(table, shop % 2).score(table, shop % 2) == 1

    def test_an_index_that_came_along(self):
        table = MOONS.set_axis(self.KEYS**2)
        text = table.to_csv()
        forms = pd.read_csv(io.StringIO(text)), pl.read_csv(text.encode()), table.reset_index()
        for each in *forms, pa.table(table), pa.table(table.rename_axis("visit")):
            assert SVM().fit(each, Y).encoded_names_.tolist() == ["dose", "age"]

    @pytest.mark.parametrize("empty", [np.nan, None, ""])
    def test_an_empty_column(self, empty):
        svm, table = fitted(empty, missing="refuse")
        assert np.array_equal(svm.encode(table.assign(it="anything")), X)

    def test_nothing_is_left(self):
        with pytest.raises(ValueError, match=r"Every column.*'id' \(identifier\)"):
            SVM().fit(pd.DataFrame({"id": self.KEYS}), Y)

    @settings(max_examples=15)
    @given(draws.integers(0, 10**6))
    def test_weights_equal_copies(self, seed):
        W = np.random.default_rng(seed).integers(0, 5, 60)
        table = MOONS.assign(id=self.KEYS, name=[f"p{key}" for key in self.KEYS], when=MOMENTS)
        table["age"] = table["age"].mask(W == 0)
        weighted = SVM(trainer=EXACT).fit(table, Y, W)
        repeated = SVM(trainer=EXACT).fit(table.loc[table.index.repeat(W)], Y.repeat(W))
        assert weighted.encoded_names_.tolist() == ["dose", "age", "when"]
        assert list(weighted.preparation) == list(repeated.preparation)


class TestGaps:
    @pytest.mark.parametrize("kernel", [st.RBF(), st.Linear()], ids=repr)
    def test_being_absent_can_be_learnt(self, kernel):
        rows = np.random.default_rng(0).normal(size=(200, 3))
        rows[::2, 1], y = np.nan, np.arange(200) % 2
        assert SVM(kernel=kernel).fit(rows[:100], y[:100]).score(rows[100:], y[100:]) == 1

    def test_what_marks_them(self):
        column = MOONS["age"].mask(MOONS.index < 5)
        stated = {"kernel": st.RBF(gamma=1)}
        choices = {}, {"missing": "fill"}, stated, stated | {"missing": "mark"}
        assert [features(column, **each).shape[1] for each in choices] == [2, 1, 1, 2]

    def test_a_new_one_gets_a_warning(self):
        svm, table = fitted(MOONS["age"].mask(MOONS.index < 5))
        svm.predict(table)
        with pytest.warns(UserWarning, match="fit saw none, in column 'dose'"):
            assert svm.encode(table.assign(dose="?"))[0, 0] == pytest.approx(X[:, 0].mean())

    def test_added_rows_may_have_them(self):
        svm = SVM(trainer=EXACT).fit(X, Y)
        with pytest.warns(UserWarning, match="fit saw none"):
            svm.add([[np.nan, 1.0]], [1]).save("svm.npz")
        expected = SVM(trainer=EXACT).fit(X, Y).add([[X[:, 0].mean(), 1.0]], [1])
        np.testing.assert_allclose(st.load("svm.npz").alpha, expected.alpha, atol=1e-7)


@pytest.mark.parametrize("kind", [st.OneClassMachine, st.DataDescription])
def test_an_unseen_category_is_unusual(kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 30))).add_prefix("x")
    table["port"] = random.choice(list("abcdefgh"), 200)
    with pytest.warns(UserWarning, match="'port'.*z.*unusual"):
        assert (kind(nu=0.05).fit(table).predict(table.assign(port="z")) == -1).all()


class TestPrediction:
    TABLE = MOONS.assign(id=np.arange(60), ward=["a", "b", None] * 20, when=MOMENTS)

    @pytest.mark.parametrize(
        "later",
        [
            lambda table: table.iloc[:, ::-1].assign(notes=[[1, 2]] * len(table)),
            lambda table: (
                pl.from_pandas(table.drop(columns="id")).select(pl.all()).with_columns(z=1)
            ),
            lambda table: pa.table(table.iloc[:, ::-1]),
            lambda table: table.to_dict("records"),
            lambda table: table.to_dict("list"),
        ],
    )
    def test_columns_are_found_by_name(self, later):
        svm = SVM().fit(self.TABLE, Y)
        assert np.array_equal(svm.encode(later(self.TABLE)), svm.encode(self.TABLE))

    def test_one_row(self):
        svm = SVM().fit(self.TABLE, Y)
        for row in self.TABLE.iloc[2], self.TABLE.iloc[2].to_dict():
            assert np.array_equal(svm.encode(row), svm.encode(self.TABLE[2:3]))
        with pytest.raises(ValueError, match="missing: age, ward, when; unknown: aeg"):
            svm.predict({"dose": 1, "aeg": 2})
        with pytest.raises(ValueError, match="Several columns are named 'age'"):
            svm.predict(pd.concat([self.TABLE, MOONS["age"] + 1], axis=1))


def test_every_decision_is_shown():
    table = TestPrediction.TABLE.assign(level=["?", *map(str, range(59))], note="x")
    svm = SVM(treat={"note": "ignore"}).fit(table, Y)
    shown = {row["column"]: (row["taken_as"], row["done"]) for row in svm.preparation}
    assert list(shown) == list(table)
    assert shown["dose"] == ("number", f"divided by {X[:, 0].std():.4g}")
    assert shown["id"] == ("identifier", "left out")
    assert shown["ward"] == ("category", "an indicator for each of (missing), 'a', 'b'")
    assert shown["when"][1].startswith("days since 1970; later ones count as 2021-04-04; div")
    assert shown["level"][1].startswith("'?' read as a gap; gaps filled with 29 and marked")
    assert shown["note"] == ("ignored", "left out")
    assert all(word in svm.summary() for word in ("id (identifier)", "read as date", "spread"))

"""A machine is used on dates that are later than any it was trained on."""

import io

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import svmtoolbox as st

SVR = st.SupportVectorRegression
DAYS = pd.date_range("2020-01-01", periods=300)
TABLE = pd.DataFrame({"day": DAYS, "heat": np.random.default_rng(0).normal(size=300)})
Y = 3 * TABLE["heat"].to_numpy()
OLD, NEW = slice(100), slice(200, None)


@pytest.mark.parametrize("model", [SVR(), SVR(kernel=st.Matern()), st.AdaptiveSearch(SVR())])
def test_a_later_date_counts_as_the_latest(model):
    model.fit(TABLE[OLD], Y[OLD])
    assert model.score(TABLE[NEW], Y[NEW]) > 0.7
    assert (model.predict(TABLE[NEW]) == model.predict(TABLE[NEW].assign(day=DAYS[99]))).all()


def test_a_search_on_a_date_alone_does_the_same():
    best = st.AdaptiveSearch(SVR()).fit(TABLE[["day"]][OLD], np.arange(100.0)).best_machine
    assert best.predict(TABLE[["day"]][NEW]) == pytest.approx(99, abs=5)
    assert "later ones count as 2020-04-09" in best.preparation["done"][0]


@pytest.mark.parametrize("kernel", [st.Linear(), st.RBF(sigma=500)])
def test_a_trend_goes_on_with_no_width_or_a_stated_one(kernel):
    svr = SVR(kernel=kernel).fit(TABLE[["day"]][OLD], np.arange(100.0))
    assert np.ptp(svr.predict(TABLE[["day"]][NEW])) > 1


def test_a_row_of_weight_zero_or_a_gap_sets_no_date():
    gappy = TABLE.assign(day=DAYS.where(np.arange(300) != 5))
    weighted, cut = SVR().fit(gappy, Y, np.arange(300) < 100), SVR().fit(gappy[OLD], Y[OLD])
    assert weighted.encode(gappy) == pytest.approx(cut.encode(gappy))
    assert cut.encode(gappy)[:, 0].max() == (DAYS[99] - pd.Timestamp(0)).days


def test_added_rows_keep_their_dates():
    svr = SVR().fit(TABLE[OLD], Y[OLD]).add(TABLE[100:150], Y[100:150])
    days = (DAYS - pd.Timestamp(0)).days.to_numpy()
    assert (svr.encode(TABLE)[:, 0] == np.minimum(days, days[149])).all()


def test_files_keep_the_latest_date():
    svr = SVR().fit(TABLE[OLD], Y[OLD])
    wanted = pytest.approx(svr.predict(TABLE[NEW].assign(day=DAYS[99])))
    for machine in svr, svr.strip():
        machine.save(file := io.BytesIO())
        assert st.load(io.BytesIO(file.getvalue())).predict(TABLE[NEW]) == wanted
    rows = np.column_stack([(DAYS - pd.Timestamp(0)).days, TABLE["heat"]])[NEW]
    session = onnxruntime.InferenceSession(st.to_onnx(svr).SerializeToString())
    assert session.run(None, {"X": rows})[0].ravel() == wanted


def test_a_libsvm_model_cannot_keep_it():
    with pytest.raises(ValueError, match="latest date"):
        st.write_libsvm_model("svr.model", SVR().fit(TABLE, Y), range_file="svr.range")
    st.write_libsvm_model("svr.model", SVR(scale=True).fit(TABLE, Y), range_file="svr.range")

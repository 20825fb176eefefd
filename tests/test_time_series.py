"""Time series as people keep them: their indexes, seasons, panels and holes."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from pgmpy_ext import AGS, PgmpyExtWarning, information_flow

pytestmark = pytest.mark.filterwarnings("ignore:.*random walks")


def pairs(rng, n_units, n, effect=0.0, memory=0.4, correlation=0.0):
    """(units, n, 2): the first series drives the second by `effect`."""
    noise = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], (n_units, n + 40))
    cause = lfilter([1], [1, -memory], noise[..., 0])
    result = lfilter([1], [1, -memory], noise[..., 1] + effect * np.roll(cause, 1, 1))
    return np.stack([cause, result], 2)[:, 40:]


def panel(values):
    index = pd.MultiIndex.from_product(map(range, values.shape[:2]), names=["unit", "time"])
    return pd.DataFrame(values.reshape(-1, 2), index)


def alarm_rates(make, repeats=60):
    """How often the flows from 0 to 1, and from 1 to 0, have p below 0.05."""
    rng = np.random.default_rng(0)
    found = np.mean([information_flow(pd.DataFrame(make(rng))).p_value < 0.05 for _ in range(repeats)], 0)
    return found[0, 1], found[1, 0]


SERIES = pd.DataFrame(pairs(np.random.default_rng(0), 1, 120, 0.8)[0])
DAYS = pd.date_range("2020-12-20", periods=120)
MONTHS = pd.date_range("1995", periods=120, freq="MS")
QUARTERS = pd.period_range("1995", periods=120, freq="Q")
HOURS = pd.date_range("2020", periods=120, freq="h")


def levels(**arrays):
    return pd.MultiIndex.from_arrays(list(arrays.values()), names=list(arrays))


@pytest.mark.parametrize(
    "index",
    [
        *(DAYS.strftime(form) for form in ("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d")),
        *(MONTHS.strftime(form) for form in ("%m/%d/%Y", "%d/%m/%Y", "%b-%y", "%B %Y", "%m/%Y", "%YM%m", "%Y-%m")),
        HOURS.strftime("%d/%m/%Y %H:%M"),
        pd.date_range("2019", periods=120, freq="W").strftime("%G-W%V"),
        QUARTERS.astype(str),
        QUARTERS.astype(object),
        pd.CategoricalIndex(DAYS),
        MONTHS.strftime("%Y%m").astype(int),
        MONTHS.strftime("%m.%Y").rename("date"),
        MONTHS.strftime("%m.%Y").astype(float).rename("month"),
        *(pd.Index(map(form.format, range(-120, 0)), name="time") for form in ("t{}", "day {}")),
        *(pd.Index(map(form.format, range(-60, 60)), name="time") for form in ("day{}", "day {}")),
        pd.Index(map("week-{}".format, range(120)), name="time"),
        pd.Index(range(1900, 2020), name="Year"),
        pd.Index(range(120), name="sample"),
        levels(year=MONTHS.year, month=MONTHS.month),
        levels(Month=MONTHS.month_name(), Year=MONTHS.year),
        pd.MultiIndex.from_arrays([MONTHS.year, MONTHS.month]),
        levels(year=QUARTERS.year, quarter=QUARTERS.quarter),
        levels(year=DAYS.year, month=DAYS.month, day=DAYS.day),
        levels(date=HOURS.date, hour=HOURS.hour),
        levels(site=["a"] * 120, when=DAYS),
    ],
    ids=lambda index: str(index[-1]),
)
def test_newest_first_rows_are_put_in_order(index):
    pd.testing.assert_frame_equal(information_flow(SERIES.set_axis(index)[::-1]).flow, information_flow(SERIES).flow)


@pytest.mark.parametrize("units", [range(200101, 200111), MONTHS[:10]], ids=["numbers", "cohorts"])
def test_units_that_look_like_dates_are_not_the_time_beside_a_level_of_that_name(units):
    def flow(units):
        index = pd.MultiIndex.from_product([units, range(12)], names=["id", "time"])
        return information_flow(SERIES.set_axis(index)).flow

    pd.testing.assert_frame_equal(flow(units), flow(range(10)))


@pytest.mark.parametrize("dtype", ["timestamp[s][pyarrow]", "date32[pyarrow]"])
def test_the_dates_of_pyarrow_are_read(dtype):
    pytest.importorskip("pyarrow")
    newest_first = SERIES.set_axis(DAYS.astype(dtype))[::-1]
    pd.testing.assert_frame_equal(information_flow(newest_first).flow, information_flow(SERIES).flow)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (DAYS.strftime("%d/%m/%Y")[12:24], "Day and month cannot be told apart"),
        ([*DAYS.strftime("%d/%m/%Y")[:30], *DAYS.strftime("%m/%d/%Y")[30:60]], "Day and month cannot be told apart"),
        ([*DAYS.strftime("%m/%d/%Y")[:30], "Total"], "'Total' is not one"),
        ([*DAYS[:30], pd.NaT], "A row has no time"),
        (pd.MultiIndex.from_product([["north", "south"], list("abcdefgh")]), "No level of the index"),
        (levels(unit=np.arange(60) // 3, time=np.arange(60) % 3), "units are too short"),
        (levels(unit=np.arange(60) // 30, time=np.arange(60) % 15), r"is repeated"),
    ],
)
def test_an_index_that_could_mislead_is_refused(index, message):
    with pytest.raises(ValueError, match=message):
        information_flow(SERIES[: len(index)].set_axis(index))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([f"{k} of many" for k in range(120)], "cannot be read as time"),
        (pd.MultiIndex.from_product([range(20), range(6)]), "Level 1 of the index is taken as the time"),
    ],
)
def test_a_guess_at_the_time_is_announced(index, message):
    with pytest.warns(PgmpyExtWarning, match=message):
        information_flow(SERIES.set_axis(index))


TIME = np.arange(360)[:, None] + [1, 0]  # the season reaches the first series a step early
SHAPE = np.random.default_rng(1).normal(size=52)


@pytest.mark.parametrize(
    "season",
    [
        2 * np.sin(TIME * np.pi / 6),
        50 * np.sin(TIME / 1.17),
        8 * np.sin(TIME / 20),
        3 * (TIME % 2),
        5 * (TIME % 12 == 11),
        SHAPE[TIME % 10],
        SHAPE[TIME % 52],
        SHAPE[TIME % 12] * TIME / 50 + TIME / 20,
        2 * (TIME % 7 > 4) + 2 * np.sin(TIME / 4.84),
        2 * np.sin(TIME[:48] * np.pi / 6),
    ],
)
def test_a_shared_season_is_no_cause_and_hides_none(season):
    assert max(alarm_rates(lambda rng: pairs(rng, 1, len(season))[0] + season, 40)) <= 0.15
    assert alarm_rates(lambda rng: pairs(rng, 1, len(season), 0.8)[0] + season, 10)[0] >= 0.9


def test_random_walks_do_not_drive_each_other_unless_they_do():
    assert max(alarm_rates(lambda rng: pairs(rng, 1, 200, memory=1)[0], 100)) <= 0.11
    assert alarm_rates(lambda rng: pairs(rng, 1, 200, 0.8, memory=0)[0].cumsum(0), 20)[0] >= 0.9


def test_many_short_units_show_the_true_flow_and_none_against_it():
    forward, back = alarm_rates(lambda rng: panel(pairs(rng, 300, 6, 0.5, 0.4, 0.5) + rng.normal(0, 3, (300, 1, 1))))
    assert forward >= 0.9 and back <= 0.13


def test_a_panel_has_the_flow_of_the_process_that_its_units_share():
    rng = np.random.default_rng(0)
    expected = information_flow(pd.DataFrame(pairs(rng, 1, 100_000, 0.5)[0])).flow
    np.testing.assert_allclose(information_flow(panel(pairs(rng, 500, 45, 0.5))).flow, expected, atol=0.02)


@pytest.mark.parametrize(
    ("n_units", "own"),
    [
        (10, lambda rng: rng.normal(0, 2, (10, 1, 1)) + 0 * TIME[:40]),
        (40, lambda rng: rng.normal(0, 0.3, (40, 1, 1)) * TIME[:20]),
        (80, lambda rng: rng.normal(0, 1, (80, 1, 1)) * TIME[:8]),
        (4, lambda rng: 2 * np.sin(TIME[:96] * np.pi / 6 + rng.uniform(0, 6, (4, 1, 1)))),
    ],
)
def test_the_levels_slopes_and_seasons_of_units_are_no_cause(n_units, own):
    def make(rng):
        shared = own(rng)
        return panel(shared + pairs(rng, n_units, shared.shape[1]))

    assert max(alarm_rates(make, 40)) <= 0.15


def test_the_order_of_a_panels_rows_levels_and_units_is_irrelevant():
    data = panel(pairs(np.random.default_rng(0), 6, 40, 0.8)).drop([(0, 0), (2, 17), (5, 39)])
    other = data.rename(index=dict(enumerate("zayxbc")), level="unit").swaplevel().sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(information_flow(other).flow, information_flow(data).flow)
    assert list(AGS("time_series", n_bootstrap=5).fit(other).averaged_graph().edges) == [(0, 1)]
    pd.testing.assert_frame_equal(information_flow(data, pairwise=True).p_value, information_flow(data).p_value)


def test_a_third_columns_holes_take_nothing_from_a_pair():
    data = SERIES.assign(late=SERIES[0].shift(100) ** 2, never=np.nan)
    with pytest.warns(PgmpyExtWarning, match="too few steps in common"):
        found = information_flow(data, pairwise=True)
    np.testing.assert_allclose(found.p_value.iloc[:2, :2], information_flow(SERIES).p_value)


def test_a_pair_with_holes_is_its_own_complete_rows():
    data = SERIES.assign(third=SERIES[0] ** 2).mask(np.random.default_rng(0).random((120, 3)) < 0.1)
    together = information_flow(data, pairwise=True, detrend=False)
    alone = information_flow(data[[0, 1]], detrend=False)
    np.testing.assert_allclose(together.normalized.iloc[:2, :2], alone.normalized)
    np.testing.assert_allclose(together.p_value.iloc[:2, :2], alone.p_value)

"""The report, comparisons and the CSV, on made-up scores."""

import base64
import csv
import io
import re
import warnings
from html.parser import HTMLParser

import pytest

from made_up import made_up
from studies import mirroring
from tightrope.tuning import InputError, compare
from tightrope.tuning.cli.text import results_csv

NAME = "<b>=1+1 $x$ <script>"
GAINS = {"kp": "search", "ki": {"choices": [0, 0.1, 5]}}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += f" {data.strip()}" * bool(data.strip())

    def assert_inert_and_whole(self):
        assert not {"b", "i", "script"} & set(self.tags)
        assert all(link.startswith("data:") or link[1:] in self.ids for link in self.links)


def noisy(gain=0):
    return lambda phase, params, seed: (
        100 + gain + seed % 7 + params["kp"],
        10 + seed % 3,
        params["kp"],
    )


@mirroring()
def test_the_report_opens_with_the_verdict_and_needs_nothing_else(tmp_path):
    def outcome(phase, params, seed):
        return None if params["ki"] == 5 and params["kp"] > 0.2 else noisy()(phase, params, seed)

    search = {"sampler": "random"}
    result = made_up(tmp_path / "out", outcome, name=NAME, params=GAINS, search=search, trials=16)
    assert any(trial.failure for trial in result.trials)
    page = Page(result.report(plots=tmp_path / "plots"))
    page.assert_inert_and_whole()
    assert NAME in page.text
    assert "code" in page.tags
    assert "=it <i>diverged</i>" in page.text
    headings = re.findall("<h2>(.*)</h2>", result.record.folder.report.read_text())
    assert headings == [
        *("Verdict: safe", "Conditions", "Finalists", "Learning", "Ranking", "Trade-offs"),
        *("Parameters", "Controllers", "All trials", "Appendix"),
    ]
    assert f"the mean cost is {result.best.scores['cost']:.4g}" in page.text
    saved = sorted((tmp_path / "plots").glob("*.svg"))
    assert {"cost", "lambda", "ranking", "importance", "gains-return"} < {own.stem for own in saved}
    offered = {base64.b64decode(own.partition(",")[2]) for own in page.links if "svg+xml" in own}
    assert offered == {own.read_bytes() for own in saved}
    assert all(own.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for own in saved)
    (logged,) = result.record.folder.mlflow_artifacts.rglob("report.html")
    assert logged.read_bytes() == result.record.folder.report.read_bytes()


@pytest.mark.parametrize(
    ("outcome", "settings", "said"),
    [
        (lambda *_: (1, 90, None), {}, "Nothing is feasible No config is feasible"),
        (
            lambda phase, *_: (1, 25 + 1e-6 * (phase != "tune"), 0),
            {},
            "yes, but not on the confirm",
        ),
        (lambda *_: (1, 25.001, 0), {"params": {}}, "(25.001 to 25.001). Its 95% interval is over"),
        (lambda *_: None, {}, "The first to fail raised"),
        (noisy(), {"stop_after": 1}, "Nothing is feasible so far"),
        (noisy(), {"stop_after": 35}, "The study is not finished"),
        (
            lambda *_: (0, 0, None),
            {"cost_limit": None, "params": {}, "train": [3]},
            "unconstrained",
        ),
    ],
    ids=["infeasible", "refuted", "just over", "failed", "begun", "confirming", "one run"],
)
def test_a_study_in_any_state_has_a_report(tmp_path, outcome, settings, said):
    result = made_up(tmp_path / "out", outcome, **settings)
    with warnings.catch_warnings(action="error"):
        assert said in Page(result.report(tmp_path / "page.html")).text


def test_a_page_replaces_no_other_file(tmp_path):
    result = made_up(tmp_path / "out", noisy(), stop_after=1)
    (tmp_path / "mine.html").write_text("<html>mine")
    for out, message in ((tmp_path / "mine.html", "is no page of"), (tmp_path, "is a folder")):
        with pytest.raises(InputError, match=message):
            result.report(out)
    assert (tmp_path / "mine.html").read_text() == "<html>mine"


@pytest.mark.parametrize(("name", "cell"), [("<b>=1+1", "<b>=1+1"), ("=1+1", "'=1+1")])
def test_text_in_the_csv_is_no_formula(tmp_path, name, cell):
    result = made_up(tmp_path, lambda _, own, seed: None if seed else (-1, 0, 0), name=name)
    rows = list(csv.DictReader(io.StringIO(results_csv(result))))
    assert {(row["study"], row["reason"]) for row in rows} == {(cell, "'=it <i>diverged</i>")}
    assert rows[0]["return"] == "-1.0"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    return made_up(tmp_path_factory.mktemp("tuned"), noisy(), name=NAME).record.folder.path


def test_studies_and_fixed_configs_are_compared_seed_by_seed(tuned, tmp_path):
    seeds = list(range(2009, 1999, -1))
    made_up(tmp_path / "fixed", noisy(15), name="_fixed", params={}, train=seeds)
    made_up(tmp_path / "none", lambda *_: (1, 90, 0), name="none")
    comparison = compare([tuned, tmp_path / "fixed", tmp_path / "none"])
    gaps = comparison.differences().query("step == 16384").set_index("score")
    assert gaps.loc["return"].tolist() == ["_fixed", NAME, 16384, 10, 10, 10]
    assert gaps.loc["probability_of_improvement", "mean"] == 1
    costs = comparison.table().query("step == 16384 and score == 'cost'")
    assert costs[["study", "phase", "mean"]].values.tolist() == [
        [NAME, "test", 11.1],
        ["_fixed", "train", 11.1],
    ]
    page = Page(comparison.report(tmp_path / "page.html"))
    page.assert_inert_and_whole()
    assert f"_fixed − {NAME}" in page.text
    assert f"\u200b{NAME} \u200b_fixed" in page.text
    assert "_fixed: For a verdict" in page.text
    assert "none is left out: it has no feasible config" in page.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cost_limit": 30}, "cost_limit is 25.0 in .* and 30.0 in"),
        ({"checkpoints": [16384]}, "checkpoints is"),
        ({"eval_episodes": 8}, "eval_episodes is"),
        ({"env_config": {"boundary": 1}}, "env_config.boundary is null"),
        ({"seeds": {"tune": 2}}, "seeds.tune is"),
        ({"params": {}, "train": [1, 2]}, r"seeds is \[2000"),
        ({}, "is not finished"),
    ],
)
def test_a_comparison_names_the_condition_that_differs(tuned, tmp_path, changes, message):
    made_up(tmp_path, noisy(), stop_after=0, **changes)
    with pytest.raises(InputError, match=message):
        compare([tuned, tmp_path])


def test_a_comparison_repeats_what_limits_each_studys_numbers(tuned, tmp_path):
    made_up(
        tmp_path, lambda phase, *_: (1, 1, 9 * (phase == "test")), objective={"max_cost_regret": 2}
    )
    assert "over its bound of 2" in compare([tuned, tmp_path]).cautions()[0]


def test_a_comparison_needs_two_different_folders(tuned):
    for folders, message in (([tuned], "takes 2 to"), ([tuned, tuned], "given twice")):
        with pytest.raises(InputError, match=message):
            compare(folders)


def test_the_appendix_names_only_the_phases_that_ran(tmp_path):
    text = Page(made_up(tmp_path, noisy(), seeds={"confirm": 0}).report()).text
    assert "Tune seeds guided the search. Test seeds only report." in text

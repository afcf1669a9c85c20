from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernellab.errors import KernellabError
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.totals import best_mean
from tests.grader.classroom import LINEAR, POOLING, canvas_gradebook, read_csv, worksheet

PERCENTS = st.floats(0, 120) | st.sampled_from([0, 50, 100])
WEIGHTS = st.floats(0.01, 100) | st.sampled_from([1, 2])
TERMS = st.dictionaries(st.sampled_from("abcdefg"), st.tuples(PERCENTS, WEIGHTS), min_size=1).map(
    lambda term: tuple({lesson: each[index] for lesson, each in term.items()} for index in (0, 1))
)
PAST = {"due": "2020-03-05", "timezone": "UTC"}


def mean(scores, weights, dropped):
    kept = scores.keys() - set(dropped)
    return sum(scores[each] * weights[each] for each in kept) / sum(weights[each] for each in kept)


@given(TERMS, st.integers(0, 8), st.sets(st.sampled_from("abc")))
def test_no_other_choice_of_lessons_to_drop_gives_more(term, drops, safe):
    scores, weights = term
    total, dropped = best_mean(scores, weights, drops, safe)
    count = min(drops, len(scores.keys() - safe), len(scores) - 1)
    assert len(dropped) == count and not safe & set(dropped)
    assert total == pytest.approx(mean(scores, weights, dropped))
    assert total == pytest.approx(max(mean(*term, each) for each in combinations(scores.keys() - safe, count)))


@given(TERMS, st.integers(0, 3), st.floats(0, 50))
def test_more_points_or_another_drop_never_lower_a_total(term, drops, bonus):
    scores, weights = term
    total, _ = best_mean(scores, weights, drops)
    assert best_mean(scores | {min(scores): scores[min(scores)] + bonus}, weights, drops)[0] >= total
    assert best_mean(scores, weights, drops + 1)[0] >= total


@given(TERMS, st.integers(0, 3))
def test_neither_the_order_of_the_lessons_nor_the_scale_of_the_weights_matters(term, drops):
    scores, weights = term
    doubled = {lesson: 2 * weight for lesson, weight in weights.items()}
    assert best_mean(dict(reversed(scores.items())), doubled, drops) == best_mean(scores, weights, drops)


def test_a_heavy_lesson_is_dropped_before_a_lower_light_one():
    assert best_mean({"a": 50, "b": 60, "c": 100}, {"a": 1, "b": 4, "c": 4}, 1) == (90, ["b"])


@pytest.mark.parametrize(
    "setting",
    [
        "weight = -1",
        'weight = "20%"',
        "weight = nan",
        "group_size = 0",
        "group_size = true",
        "never_drop = 1",
        "excused = true",
        "closed = true",
        "closed = 2099-01-01 00:00:00",
        "wieght = 2",
    ],
)
def test_a_setting_that_makes_no_sense_is_named(tmp_path, setting):
    (tmp_path / "policy.toml").write_text(f"[lessons.a]\n{setting}\n")
    with pytest.raises(KernellabError, match=rf"policy.toml: \[lessons.a\]: '?{setting.split()[0]}"):
        Policy(tmp_path / "policy.toml", ["a"])


def set_policy(room, setting, value, lesson=None):
    policy = Policy(room.course.policy_file, room.course.lessons)
    policy.set(setting, value, lesson)
    policy.save()


def totals(room, *columns):
    return {row["student_id"]: [row[each] for each in columns] for row in read_csv(room.out / "totals.csv")}


def test_a_total_is_final_only_when_all_of_its_lessons_are(room):
    roster = canvas_gradebook("01_linear (8)", students=[1, 2, 3, 4])
    room.grade({"a_101_1_x.ipynb": room.wrong, "b_102_2_x.ipynb": room.written}, roster=roster)
    assert totals(room, "total", "final", "waits_for")["101"] == ["16.6667", "no", "02_pooling (not graded yet)"]

    set_policy(room, "weight", 2, POOLING)
    set_policy(room, "excused", ["s03"], LINEAR)
    room.grade({f"a_10{n}_1{n}_x.ipynb": room.pooling for n in (1, 2, 3, 4)})
    assert totals(room, "total", "final", LINEAR, "waits_for") == {
        "101": ["50", "yes", "16.6667", ""],
        "102": ["66.6667", "no", "66.6667", "01_linear (not final)"],
        "103": ["66.6667", "yes", "excused", ""],
        "104": ["66.6667", "no", "", "01_linear (missing)"],
    }
    room.run("close", LINEAR)
    assert totals(room, "total", "final")["104"] == ["44.4444", "yes"]
    set_policy(room, "drop_lowest", 1)
    assert "Total: 66.67%, final\n  01_linear        0%  dropped" in room.run("explain", "s04")


def test_closing_gives_zero_only_where_nothing_has_come_or_can(room):
    roster = canvas_gradebook("01_linear (8)", students=range(1, 8))
    download = {"a_101_1_x.ipynb": room.right, "b_102_2_x.pdf": b"%PDF"}
    extensions = "login,until\ns04,2099-01-01\ns05,2020-03-09\n"
    room.grade(download, roster=roster, extensions=extensions, times="login,time\ns06,2020-03-01 12:00\n", **PAST)
    set_policy(room, "excused", ["s3"], LINEAR)
    assert "excuses 's3'" in room.run("close", LINEAR) and room.afresh().on_canvas() == {"101": "8"}

    set_policy(room, "excused", ["s03"], LINEAR)
    said = room.run("close", LINEAR)
    assert "Zero for missing work: 105, 107." in said and "No zero yet for 104. Their time runs until 2099" in said
    assert room.afresh().on_canvas() == {"101": "8", "105": "0", "107": "0"} and list(room.feedback("canvas")) == list(
        download
    )
    assert [room.rows()["107"][each] for each in ("score", "status", "final")] == ["0", "missing", "yes"]
    assert room.finals()["103"] == "excused"

    room.grade({"g_107_7_x.ipynb": room.wrong})
    assert room.afresh().on_canvas() == {"101": "8", "105": "0", "107": "2"}
    assert "clear it there: 105." in room.run("reopen", LINEAR) and room.afresh().on_canvas() == {
        "101": "8",
        "107": "2",
    }


def test_work_under_a_mistyped_login_holds_back_the_zeros(room):
    room.grade({"sample-1/01_linear/01_linear.ipynb": room.right}, roster="login\nsample-01\n")
    assert "may be theirs: sample-1." in room.run("close", LINEAR)
    assert room.finals()["sample-01"] == "missing"
    room.run("accept", "sample-1", lesson=LINEAR)
    assert room.finals()["sample-01"] == 0


def test_moodle_gets_the_zeros_and_no_lesson_is_closed_early(room):
    assert "Grade its download first" in room.refusal("close", LINEAR)
    sheet = worksheet({"number": 1, "student": 1}, {"number": 2, "student": 2})
    room.grade({"Sample 01_1_assignsubmission_file/a.ipynb": room.right}, roster=sheet, due="2099-01-01")
    assert "isn't due until" in room.refusal("close", LINEAR)
    room.export(**PAST)
    room.run("close", LINEAR)
    assert room.afresh().on_moodle() == {"1": "40.00", "2": "0.00"} and len(room.feedback("moodle")) == 1

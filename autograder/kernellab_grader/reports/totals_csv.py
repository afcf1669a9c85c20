"""totals.csv: a row for each student."""

from collections.abc import Sequence
from pathlib import Path

from kernellab_grader.lms.csvs import write_csv
from kernellab_grader.records.policy import Policy
from kernellab_grader.records.totals import Total
from kernellab_grader.records.wording import points


def write_totals(path: Path, totals: Sequence[Total], policy: Policy) -> Path:
    header = ["student_id", "name", "email", "total", "final", *policy.weights, "dropped", "waits_for"]
    rows = [
        [
            *(total.person.id, total.person.name, total.person.email),
            *(points(total.percent), "no" if total.waits_for else "yes"),
            *("excused" if each in total.excused else points(total.percents.get(each)) for each in policy.weights),
            *(", ".join(total.dropped), ", ".join(total.waits_for)),
        ]
        for total in totals
    ]
    return write_csv(path, [header, *rows])

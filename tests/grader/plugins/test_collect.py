from nbgrader.apps import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from tests.grader.classroom import LINEAR, write_tree


def test_formgrader_names_students_whose_work_is_collected_or_unreadable(room, tmp_path):
    def names():
        return [(each["last_name"], each["first_name"]) for each in api.get_submissions(LINEAR)]

    config = room.course.config
    config.Exchange.root, config.CourseDirectory.course_id = str(tmp_path), "default_course"
    folder = f"default_course/inbound/sample-01+{LINEAR}+2020-03-05 12:00:00.000000 UTC"
    write_tree(tmp_path, {f"{folder}/{LINEAR}.ipynb": room.right})
    api = NbGraderAPI(CourseDirectory(config=config), config=config)
    assert api.collect(LINEAR)["success"] and names() == [("sample-01", "")]

    write_tree(room.root, {f"submitted/sample-02/{LINEAR}/{LINEAR}.ipynb": room.right[:400]})
    room.grade(roster='login,name\nsample-01,"Sample, 01"\n')
    assert sorted(names()) == [("Sample", "01"), ("sample-02", "")]

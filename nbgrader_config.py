"""nbgrader's settings for this course."""

c = get_config()  # noqa: F821

# nbgrader only logs an error in this file, and would go on to grade with no sandbox. This line stops it
# unless configure() gets far enough to replace it.
c.Autograde.autograde_preprocessors = ["kernellab_grader.is_not_installed_here"]

from kernellab_grader.course.config import configure  # noqa: E402

configure(c, __file__, course_format=1)

# Your own settings go below. The exchange knows the course by this name.
c.CourseDirectory.course_id = "kernellab"

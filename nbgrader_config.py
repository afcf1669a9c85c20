"""nbgrader's settings for this course."""

c = get_config()  # noqa: F821

try:
    from kernellab_grader.course.config import configure

    configure(c, __file__, course_format=2)

    # Your own settings go here. The exchange knows the course by this name.
    c.CourseDirectory.course_id = "kernellab"

except Exception as error:
    # nbgrader would only log it, and go on to run students' code with no sandbox.
    raise SystemExit(f"nbgrader_config.py: {error}") from error

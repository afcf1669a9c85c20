"""The instructor's side: hidden cases, the sandbox, nbgrader plugins, LMS files and the class report."""

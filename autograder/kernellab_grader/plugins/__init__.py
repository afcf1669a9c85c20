"""Makes `nbgrader autograde`, `nbgrader generate_feedback` and Formgrader's buttons use the judge."""

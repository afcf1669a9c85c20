"""Makes `nbgrader autograde`, `nbgrader generate_feedback` and Formgrader's buttons use the judge."""

from typing import Any

from kernellab_grader.plugins.jobs import make_job

__all__ = ["configure", "make_job"]


def configure(c: Any) -> None:
    """Call this in nbgrader_config.py.

    Classes are named by strings. nbgrader only logs an import error in its config, and would grade on without them.
    """
    c.Autograde.exporter_class = "kernellab_grader.plugins.autograde.JudgeExporter"
    c.Autograde.sanitize_preprocessors = []
    c.Autograde.autograde_preprocessors = [
        "nbgrader.preprocessors.SaveAutoGrades",
        "nbgrader.preprocessors.AssignLatePenalties",
        "nbgrader.preprocessors.CheckCellMetadata",
    ]
    c.AssignLatePenalties.plugin_class = "kernellab_grader.intake.late_plugin.PenaltyPerDay"
    c.GenerateFeedback.exporter_class = "kernellab_grader.plugins.feedback.FeedbackExporter"
    c.GenerateFeedback.preprocessors = []
    c.HTMLExporter.preprocessors = ["kernellab_grader.plugins.formgrader.MarkingSchemes"]
    c.ExchangeFactory.release_feedback = "kernellab_grader.plugins.exchange.ReleaseFeedback"

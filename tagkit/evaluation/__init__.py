"""The CronQuestions and MultiTQ benchmarks: readers, plan, generator, controls and scoring."""

from tagkit.evaluation.answering import answer_sets
from tagkit.evaluation.control import Control
from tagkit.evaluation.generator import generate, generate_revisions
from tagkit.evaluation.loading import load
from tagkit.evaluation.planning import plan
from tagkit.evaluation.release import read_release
from tagkit.evaluation.report import Evaluation
from tagkit.evaluation.run import evaluate

__all__ = [
    "Control",
    "Evaluation",
    "answer_sets",
    "evaluate",
    "generate",
    "generate_revisions",
    "load",
    "plan",
    "read_release",
]

"""Questions in words: read into structured ones, which `ask`'s one executor answers."""

from tagkit._questions.answering import answer_in, answers, structured
from tagkit._questions.proposals import Proposer
from tagkit._questions.teaching import teach

__all__ = ["Proposer", "answer_in", "answers", "structured", "teach"]

"""Answer a question that has no exact reading, from the facts that match it and from themes."""

import polars as pl

from tagkit._model.declarations import LABEL
from tagkit._narrate import disputes
from tagkit._narrate.answer import Answer
from tagkit._narrate.errors import UncitedError
from tagkit._narrate.findings import Finding, Inquiry, cited_by
from tagkit._narrate.material import one_line, sentence
from tagkit._narrate.reading import Allowance, Question, Reading, matches
from tagkit._narrate.refresh import Narrator
from tagkit._narrate.summaries import MODEL

_QUOTED, _QUOTED_OF_A_COMMUNITY = 12, 3
_THEMES_QUOTED, _THEMES_READ = 5, 12
_RANKS = pl.Schema({"entity": pl.String(), "rank": pl.UInt32()})


def answer(narrator: Narrator, question: Question, allowance: Allowance) -> Answer:
    """Themes are drawn on if the question is broad, can be embedded, or matches no fact."""
    material, model = narrator.material, narrator.model
    scores = matches(narrator.indexer, material, question)
    summaries: list[Finding] = []
    findings: list[Finding] = []
    ranks = _RANKS.to_frame()
    if question.is_broad or narrator.embedder or scores.is_empty():
        summaries, ranks = _best_themes(narrator, question)
    reading = Reading(material, scores, ranks, allowance)
    if reading.facts.is_empty():
        where = "at this point" if material.snapshot.window.is_point else "in this window"
        model, conclusion = None, Finding(f"No facts hold {where}.", [])
    elif model is None:
        conclusion, findings = _quoted(reading, summaries[:_THEMES_QUOTED])
    else:
        inquiry = Inquiry(model, question.text, allowance.batch_size, narrator.concurrency)
        findings = summaries + inquiry.findings(reading.facts)
        if not (cited := [finding for finding in findings if finding.cited]):
            raise UncitedError(
                f"{model.name} made no finding that cites one of the {reading.facts.height:,} facts"
                f" it read ({len(findings):,} without a valid citation were discarded)"
            )
        conclusion = inquiry.conclusion(cited)
    rows = material.rows(pl.Series(conclusion.cited, dtype=pl.String))
    disputed, note = disputes.of(material.snapshot.engine, rows, material.snapshot.window)
    return Answer(
        "themes" if summaries else "facts",
        conclusion._replace(text=conclusion.text + note),
        rows.facts(),
        disputed,
        model=model.name if model else None,
        findings=findings,
        read=reading,
    )


def _best_themes(narrator: Narrator, question: Question) -> tuple[list[Finding], pl.DataFrame]:
    """The themes of any level that suit a question, or else the broadest, and `entity, rank`."""
    themes = narrator.themes_at_hand()
    best = themes.tree.clear()
    if question.subject and narrator.embedder:
        best = themes.search(question.text, tree=True)
    elif question.subject:
        # BM25 favours short texts, and so the smallest themes, which say the least.
        best = themes.search(" ".join(question.subject), tree=True).sort(
            pl.col("score") * pl.col("size").log1p(), descending=True, maintain_order=True
        )
    if best.is_empty():
        best = themes.tree.filter(level=0).sort("size", descending=True, maintain_order=True)
    best = best.head(_THEMES_READ)
    # A report opens with the names that its label has.
    title = pl.when(method=MODEL).then("label")
    text = pl.concat_str(title, "summary", separator=": ", ignore_nulls=True)
    said = best.select(one_line(text), "cited")
    members = pl.Series("entity", map(themes.members_of, best["theme"]), pl.List(pl.String))
    ranks = members.to_frame().with_row_index("rank").explode("entity").group_by("entity").min()
    return [Finding(text, cited) for text, cited in said.rows()], ranks


def _quoted(reading: Reading, summaries: list[Finding]) -> tuple[Finding, list[Finding]]:
    """Some themes and the facts that match best or, with neither, facts of the largest groups."""
    sections: dict[str, list[Finding]] = {}
    matching = reading.coverage["matching"].sum()
    unmatched = "" if matching else "No fact matches the question's words. "
    if summaries:
        sections[f"{unmatched}The leading themes, quoted without a model:"] = summaries
    if matching:
        facts = reading.facts.filter(pl.col("score") > 0)
        # A label matches well, but only says again what the question has named.
        order = pl.col("relation") == LABEL, -pl.col("score")
        facts = facts.sort(order, maintain_order=True).head(_QUOTED)
        opening = f"The best {facts.height} of {matching:,} facts that match the question"
        sections[f"{opening}, quoted without a model:"] = _by_community(facts)
    elif not summaries:
        leading = pl.int_range(pl.len()).over("community") < _QUOTED_OF_A_COMMUNITY
        opening = f"{unmatched}From the largest communities, quoted without a model:"
        sections[opening] = _by_community(reading.facts.filter(leading).head(_QUOTED))
    text = "\n".join(
        "\n- ".join([opening, *(one.text for one in some)]) for opening, some in sections.items()
    )
    findings = [finding for some in sections.values() for finding in some]
    return Finding(text, cited_by(findings)), findings


def _by_community(facts: pl.DataFrame) -> list[Finding]:
    quotes = facts.group_by("community", maintain_order=True).agg(sentence().str.join(" "), "id")
    return [Finding(text, cited) for _, text, cited in quotes.rows()]

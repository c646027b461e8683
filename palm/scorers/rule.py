"""A rule's score for an article is what it gives as of the instant before the first open or close after it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from palm.machine import Machine
from palm.models.identity import NOT_A_SETTING
from palm.scorers import code_digests
from palm.scorers.base import Batches, Scorer
from pitstore import InputError, View, digest

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

# A query that reads any other view, such as another run's scores, is only as sound as whatever made those.
VOUCHED_FOR = {"articles", "returns", "article_facts", "attributes", "factors"}

Wanted = Sequence[tuple[datetime, list[str]]]  # the articles to score as of each time


class Question(NamedTuple):
    """An article, the time as of which it is scored, and the load that its score depends on."""

    article_id: str
    asof: datetime
    data_load: int

    def __str__(self) -> str:
        return f"{self.article_id} {self.asof.timestamp()} {self.data_load}"


@dataclass(frozen=True)
class Rule(Scorer):
    NAME = "rule"
    LOADS_WEIGHTS = False

    sql: str = ""
    function: str = ""  # as `code_digests` names it
    frames_digest: str = ""
    call: Callable[[View], Any] | None = field(default=None, compare=False, metadata=NOT_A_SETTING)
    frames: Mapping[str, Any] = field(default_factory=dict, compare=False, metadata=NOT_A_SETTING)

    @classmethod
    def of(cls, rule: str | Callable[[View], Any], frames: Mapping[str, "pd.DataFrame"]) -> "Rule":
        if callable(rule):
            return cls(function=code_digests.identify(rule), call=rule)
        frames_digest = digest({name: frame.to_csv() for name, frame in frames.items()})[:12] if frames else ""
        return cls(rule.strip().rstrip(";").rstrip(), frames_digest=frames_digest, frames=frames)

    @classmethod
    def can_be_remade(cls, settings: Mapping[str, Any]) -> bool:
        return not ("function" in settings or "frames_digest" in settings)

    def is_declared(self, view: View) -> bool:
        return bool(self.call or self.frames) or not view.recorder.shape_of(self.sql).views <= VOUCHED_FOR

    def is_row_wise(self, view: View) -> bool:
        return self.call is None and view.recorder.shape_of(self.sql, self.frames).is_row_wise

    def known_at(self, view: View, articles: "pd.DataFrame") -> "pd.Series":
        return view.recorder.before_next_bell(articles["available_at"])

    def inputs(self, view: View, articles: "pd.DataFrame") -> list[Question]:
        """An article with no open or close after it yet is scored as of the view's time, for `palm signals` alone."""
        times, data_load = self.known_at(view, articles).clip(upper=view.asof), view.recorder.data_load()
        pairs = zip(articles["article_id"].tolist(), times.dt.to_pydatetime(), strict=True)
        return [Question(article_id, asof, data_load) for article_id, asof in pairs]

    def compute(
        self, view: View, checkpoint: Any, machine: Machine, inputs: Sequence[Question], scorers: Sequence[Self]
    ) -> Batches:
        is_row_wise = self.is_row_wise(view)
        places = defaultdict(list)
        for place, question in enumerate(inputs):
            places[view.asof if is_row_wise else question.asof].append(place)
        wanted = [(asof, [inputs[place].article_id for place in own]) for asof, own in places.items()]
        for own, scores in zip(places.values(), self._scores(view, wanted, is_row_wise=is_row_wise), strict=True):
            yield own, scores[:, None]

    def why_no_scores(self, view: View, inputs: Sequence[Question]) -> str:
        import numpy as np

        wanted = [(view.asof, [question.article_id for question in inputs])]
        [in_hindsight] = self._scores(view, wanted, is_row_wise=self.is_row_wise(view))
        n_scores = int(np.isfinite(in_hindsight).sum())
        if not n_scores:
            return f"The rule gives no score to any of these articles, even as of {view.show(view.asof)}."
        advice = "Use only returns whose available_at is no later than the article's."
        if self.sql and "scores" in view.recorder.shape_of(self.sql, self.frames).views:
            advice += (
                " A sampled run's scores are available only from their day's close: use one made with --per-day all."
            )
        return (
            "The rule gives no article a score in time to trade it, by the first open or close after the article. In "
            f"hindsight, as of {view.show(view.asof)}, it scores {n_scores:,} of these articles. So it reads something "
            f"that was not yet known, such as a later return. That would be look-ahead. {advice}"
        )

    def _scores(self, view: View, wanted: Wanted, *, is_row_wise: bool) -> Iterator["np.ndarray"]:
        if self.call:
            answers = (self.call(view.earlier(asof)) for asof, _ in wanted)
        elif is_row_wise:
            answers = (view.recorder.over_articles(self.sql, article_ids).to_pandas() for _, article_ids in wanted)
        else:
            answers = (table.to_pandas() for table in view.recorder.replay(self.sql, self.frames, wanted))
        for (_, article_ids), answer in zip(wanted, answers, strict=True):
            yield _pick(answer, article_ids)


def _pick(answer: Any, article_ids: list[str]) -> "np.ndarray":
    """The score that a rule's answer gives each of these articles, or NaN."""
    import pandas as pd

    if isinstance(answer, pd.Series | dict):
        answer = pd.Series(answer, name="score", dtype=object).rename_axis("article_id").reset_index()
    names = [str(name).lower() for name in answer.columns] if isinstance(answer, pd.DataFrame) else []
    if names.count("article_id") != 1 or names.count("score") != 1:
        raise InputError(
            f"A rule has to give the columns article_id and score, and this one gives {', '.join(names) or 'none'}. "
            "Example: select article_id, contains(lower(text), 'beats')::integer as score from articles"
        )
    rows = answer.set_axis(names, axis=1)[["article_id", "score"]]
    rows = rows[rows["article_id"].isin(article_ids)].dropna()
    try:
        rows = rows.astype({"score": float}).drop_duplicates()
    except TypeError, ValueError:
        raise InputError(f"A rule's score has to be a number, not {rows['score'].iloc[0]!r:.80}.") from None
    repeated = rows["article_id"][rows["article_id"].duplicated()]
    if len(repeated):
        raise InputError(f"The rule gives the article {repeated.iloc[0]} several scores. Group it by article_id.")
    return rows.set_index("article_id")["score"].reindex(article_ids).to_numpy()

"""A function of one's own gets the guard and the cache."""

import json
import re
import threading
from dataclasses import dataclass
from datetime import date
from functools import partial, wraps
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scorers.scorer_kit import DAYS, Market, at, scores
from support import ROOT

import palm
from palm.scorers.code_digests import identify
from pitstore import InputError, LookaheadError

pytestmark = pytest.mark.usefixtures("results_measured_when_read")

CUTOFF = at(DAYS[20], "23:00")
LATER = Market().news.query("known > @CUTOFF")["title"]


@pytest.fixture
def hosted(market):
    market.add_checkpoint("hosted", cutoff=CUTOFF)
    return market


def test_no_article_is_sent_twice_whatever_goes_wrong(hosted):
    sent, server = [], {"is_down_after": 64}

    def ask(articles):
        if len(sent) >= server["is_down_after"]:
            raise ConnectionError
        sent.extend(articles["text"])
        return [len(text) if "gains" in text else None for text in articles["text"]]

    with pytest.raises(ConnectionError):
        palm.score(hosted.asof(), "hosted", scorer=ask, per_day=8)
    assert not hosted.asof().run("hosted").is_finished
    server["is_down_after"] = 1000
    palm.score(hosted.asof(), "hosted", scorer=ask, per_day=8)
    palm.score(hosted.asof(), "hosted", scorer=ask, run="all")
    palm.walk(hosted.asof(), CUTOFF, every="month", base="hosted", scorer=ask)
    assert palm.signals(hosted.asof(), "hosted", scorer=ask)["n_articles"].sum() > 0
    assert sorted(sent) == sorted(LATER)
    for run in ("all", "walk"):
        assert scores(hosted, run).to_dict() == {text: len(text) for text in LATER if "gains" in text}
    assert {(run.assurance, run.is_finished) for run in hosted.asof().runs()} == {("declared", True)}


def test_a_function_keeps_to_its_checkpoint_s_cutoff(hosted):
    with pytest.raises(LookaheadError):
        palm.score(hosted.asof(), "hosted", scorer=pytest.fail, after="2021-01-01")
    with pytest.raises(InputError, match="as `base`"):
        palm.walk(hosted.asof(), "2021-01-01", every="month", scorer=pytest.fail)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([1], "returned 1 scores"),
        (["up"] * 32, "has to return numbers"),
        (None, "has to return numbers"),
        ([None] * 32, "gave no article a score"),
    ],
)
def test_a_wrong_answer(hosted, answer, message):
    with pytest.raises(InputError, match=message):
        palm.score(hosted.asof(), "hosted", scorer=lambda articles: answer and answer[: len(articles)])


@pytest.mark.parametrize("form", [pd.Series.sort_values, pd.Series.to_dict])
@pytest.mark.parametrize("by_id", [False, True])
def test_labelled_scores_go_to_their_own_articles(hosted, by_id, form):
    def length(articles):
        return form((articles.set_index("article_id") if by_id else articles)["text"].str.len())

    palm.score(hosted.asof(), "hosted", scorer=length)
    assert scores(hosted, "hosted").to_dict() == {text: len(text) for text in LATER}


def test_labels_that_name_no_article_are_refused(hosted):
    with pytest.raises(InputError, match="name no article"):
        palm.score(hosted.asof(), "hosted", scorer=lambda articles: articles.groupby("text").size())


def test_a_decorator_a_pattern_and_the_choice_of_a_library_s_function_make_another_function():
    def times(factor, function):
        return wraps(function)(lambda articles: factor * function(articles))

    def applying(function):
        return lambda articles: articles["text"].map(function)

    def matching(pattern):
        return lambda articles: articles["text"].str.count(pattern)

    plain = applying(len)
    different = [plain, times(-1, plain), times(2, plain), applying(hash)]
    different += [applying(partial(int, base=base)) for base in (2, 8)] + [matching(re.compile(word)) for word in "ab"]
    assert len(set(map(identify, different))) == len(different)


def test_another_code_prompt_or_setting_is_another_function_and_another_key_or_count_is_not():
    def make(prompt, api_key="a", n_calls=0):
        def helper(text):
            return prompt + text

        def ask(articles, sign=1):
            nonlocal n_calls
            n_calls += 1
            return [sign * len(helper(text) + api_key) for text in articles["text"]]

        return ask

    class Client:
        def __init__(self, model):
            self.model = model

        def __call__(self, articles):
            return [self.model]

    assert identify(make("Up?")) == identify(make("Up?", "b", 7))
    different = [
        make("Up?"),
        make("Down?"),
        partial(make("Up?"), sign=-1),
        lambda a: a + 1,
        lambda a: a - 1,
        Client("a"),
        Client("b"),
    ]
    assert len(set(map(identify, different))) == len(different)


class Server(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body["model"]))
        word = "Good." if "gains" in body["messages"][0]["content"] else "BAD"
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": word}}]}).encode())

    def log_message(self, *_):
        pass


def test_the_manual_s_python_with_a_server_on_loopback(market, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    page = (ROOT / "docs/scorers.md").read_text().replace("2020-12-28", "2021-03-29")
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        names = {
            "palm": palm,
            "pd": pd,
            "store": market,
            "API_KEY": "k",
            "BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        }
        for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) * 2:
            exec(code, names)
        server.shutdown()
    found = scores(market, "my-model")
    assert found.to_dict() == {text: 1 if "gains" in text else -1 for text in found.index}
    assert server.requests == [("/v1/chat/completions", "Bearer k", "my-model")] * 20
    assert len(scores(market, "novelty")) == 20


@pytest.mark.parametrize(
    ("name", "one", "other", "is_the_same"),
    [
        ("UP_TOKEN", "rise", "gain", False),
        ("UP_TOKEN", 464, 510, False),
        ("TEXT_KEY", "summary_without_the_title", "summary_with_the_headline", False),
        ("MODEL_URL", "http://127.0.0.1/models/a", "http://127.0.0.1/models/b", False),
        ("MODEL_URL", "http://127.0.0.1/score?model=a", "http://127.0.0.1/score?model=b", False),
        ("BASE_URL", "http://127.0.0.1:8000/v1", "http://localhost:9000/v1", True),
        ("HF_TOKEN", "hf_" + "aB3" * 11, "hf_" + "cD4" * 11, True),
        ("OPENAI_API_KEY", "a", "b", True),
    ],
)
def test_a_setting_that_is_named_like_a_credential_is_part_of_a_function(name, one, other, is_the_same):
    first, second = (identify(eval(f"lambda articles: {name}", {name: value})) for value in (one, other))
    assert (first == second) is is_the_same


def test_a_word_list_is_part_of_a_function_and_what_it_keeps_count_of_is_not():
    class Counter:
        def __init__(self, words):
            self.words, self.seen, self.n_calls = words, [], 0

        def __call__(self, articles):
            self.n_calls += 1
            self.seen.append(articles)
            return [word in articles for word in self.words]

    def counting(words):
        return lambda articles: [word in articles for word in words]

    lists = [["up"], ["down"], {"up": 1, "down": -1}, {"up": 1, "down": -2}]
    assert len({identify(make(words)) for make in (Counter, counting) for words in lists}) == 8
    used = Counter(["up"])
    used("text")
    assert identify(used) == identify(Counter(["up"]))


@dataclass(frozen=True)
class Config:
    prompt: str


def fitted(slope):
    from sklearn.linear_model import Ridge

    return Ridge().fit([[0], [1]], [0, slope])


@pytest.mark.parametrize(
    "make",
    [
        lambda n: {"prompt": f"good {n}?"},
        lambda n: {"model": f"m{n}", "stream": False},
        lambda n: {"invert": bool(n)},
        lambda n: pd.Series({"beats": n, "misses": -1}),
        lambda n: pd.DataFrame({"word": ["beats"], "forms": [["beat", n]]}),
        lambda n: np.array([0.5, n]),
        lambda n: Config(f"good {n}?"),
        lambda n: SimpleNamespace(since=date(2020, 1, 1 + n)),
        fitted,
    ],
)
def test_a_setting_is_part_of_a_function_in_whatever_form_it_is_kept(make):
    def using(setting):
        def ask(articles):
            articles["score"] = articles["text"].map(setting)
            return articles["score"]

        return ask

    assert identify(using(make(0))) == identify(using(make(0))) != identify(using(make(1)))


def test_a_cache_a_tally_and_a_budget_are_no_part_of_a_function():
    cache, tally, usage, budget = {}, {"calls": 0}, SimpleNamespace(tokens=0), 1

    def ask(text):
        if usage.tokens > budget:
            raise RuntimeError
        tally["calls"] += 1
        usage.tokens += 1
        cache[text.lower()] = len(text)
        return cache[text.lower()]

    before = identify(ask)
    ask("Up")
    budget = 100
    assert identify(ask) == before

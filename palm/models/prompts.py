"""The scoring prompt of the paper's appendix I. Standard library only."""

from typing import NamedTuple

MAX_CHARACTERS = 1500


class Prompt(NamedTuple):
    ticker: str
    text: str

    @property
    def closing(self) -> str:
        """The sentence that the direction words continue. No cut may touch it."""
        return f"\nFollowing this news, the stock price of {self.ticker} will"

    def __str__(self) -> str:
        return f"News about {self.ticker}: {self.text}{self.closing}"


def make_prompt(ticker: str, text: str) -> Prompt:
    return Prompt(ticker, " ".join(text.split())[:MAX_CHARACTERS])

"""Makes returns of the prices on consecutive trading days."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pitstore.errors import InputError
from pitstore.ingest.daily import adjustments
from pitstore.ingest.daily.closes import Traits, numbers
from pitstore.ingest.daily.intake import Intake
from pitstore.ingest.formats.batch import Batch
from pitstore.ingest.options import PriceOptions
from pitstore.ingest.parsing.known_at import known_times

# FNSPID joins two downloads here. A split between them leaves no mark in the ratio that finds other seams.
FNSPID_SEAM = np.datetime64("2020-07-06")
TOO_SHORT = (
    "prices that gave no return, because the previous trading day is missing from their file. "
    "A file of prices has to overlap the previous one by a day."
)
DAY_MISSING = (
    "prices that gave no return, because the previous trading day is missing. "
    "Ingest files of one day each together, and overlap the previous ingest by a day."
)
AT_SEAM = (
    "close-to-close returns skipped, because their two prices are adjusted differently. "
    "The file joins two downloads there, as FNSPID's do on 2020-07-06."
)
AT_SPLIT = "close-to-close returns left out as splits"
NO_DIVIDENDS = "files with no adjusted close, whose returns omit dividends unless the closes include them"


class Doubts(NamedTuple):
    """For each change in price. One that is surely no return is also taken back, if an earlier load stored it."""

    is_left_out: np.ndarray
    is_surely_wrong: np.ndarray


def returns(intake: Intake, batch: Batch, options: PriceOptions, traits: Traits, n_files: int = 1) -> pa.Table:
    """The batch has one row for each ticker and day, in order of its `key`."""
    end = _ends(intake, batch, traits)
    growth = _growth(batch, end)
    open_close = (numbers(batch, "close_price") / numbers(batch, "open_price"))[end] - 1

    seams = _seams(intake, batch, end, growth, traits)
    close_close = np.where(seams.is_left_out, np.nan, growth - 1)
    paid = known_times(batch, "paid_at")[end]
    traded = np.where(np.isnat(paid), close_close, np.nan)  # what a delisting paid may be of any size
    is_hundredfold, is_hundredfold_within = intake.leave_out_hundredfold(batch, end, traded, open_close)
    is_split = _splits(batch, end, np.where(is_hundredfold, np.nan, traded), options, traits)
    intake.remark(AT_SPLIT, batch, end[is_split], close_close[is_split])
    if len(end) and not (traits.has_adjusted_closes or "adjusted_price" in batch or "factor" in batch):
        intake.loader.remark(NO_DIVIDENDS, n_files)

    close_close[is_hundredfold | is_split] = np.nan
    open_close[is_hundredfold_within] = np.nan
    is_surely_wrong = seams.is_surely_wrong | is_hundredfold | is_split
    known = known_times(batch)
    known = np.fmax(known[end - 1], known[end])  # a return is known once both of its prices are
    left_out = np.where(is_surely_wrong, growth - 1, np.nan)
    return intake.sessions.returns(batch, end, np.fmax(known, paid), close_close, open_close, left_out)


def _ends(intake: Intake, batch: Batch, traits: Traits) -> np.ndarray:
    """The rows that follow one for the same security on the trading day before."""
    key = batch.array("key")
    end = np.flatnonzero(np.diff(key) == 1) + 1
    if "permno" in batch:  # a ticker can pass from one company to another overnight
        end = end[np.asarray(pc.equal(batch["security"].take(end), batch["security"].take(end - 1)), dtype=bool)]
    n_series = int(np.count_nonzero(np.diff(key[end] >> 32, prepend=-1)))  # the first row of each is no loss
    intake.loader.remark(DAY_MISSING if traits.is_one_file_a_day else TOO_SHORT, len(batch) - len(end) - n_series)
    return end


def _growth(batch: Batch, end: np.ndarray) -> np.ndarray:
    def of(name: str) -> np.ndarray:
        values = batch.array(name)
        return values[end] / values[end - 1]

    if "adjusted_price" in batch:
        return of("adjusted_price")
    growth = of("close_price")
    if "divisor" in batch:
        growth /= of("divisor")
    if "factor" in batch:  # Compustat leaves it empty for a stock that pays no dividends
        is_empty = np.isnan(batch.array("factor"))
        growth *= np.where(is_empty[end] & is_empty[end - 1], 1, of("factor"))
    return growth


def _seams(intake: Intake, batch: Batch, end: np.ndarray, growth: np.ndarray, traits: Traits) -> Doubts:
    is_seam = np.full(len(end), False)
    if "adjusted_price" in batch and "close_price" in batch:
        close, adjusted = batch.array("close_price"), batch.array("adjusted_price")
        is_seam = adjustments.has_ratio_fallen(close, adjusted, end)
        if is_seam.any() and not traits.is_fnspid:  # whose closes are not raw
            is_seam &= ~adjustments.is_reverse_split(close, adjusted, end, numbers(batch, "split_ratio"))
    doubts = Doubts(is_left_out=is_seam, is_surely_wrong=is_seam.copy())
    if traits.is_fnspid and "adjusted_price" in batch:  # every ticker is in doubt, but only a jump is surely no return
        at_seam = np.flatnonzero(batch.array("day")[end] == FNSPID_SEAM)
        doubts.is_left_out[at_seam] = True
        doubts.is_surely_wrong[at_seam] |= adjustments.is_near_split(growth[at_seam])
    intake.loader.remark(AT_SEAM, doubts.is_left_out.sum())
    return doubts


def _splits(
    batch: Batch, end: np.ndarray, close_close: np.ndarray, options: PriceOptions, traits: Traits
) -> np.ndarray:
    """The jumps in closes that may be raw, under --unadjusted. Without either option, such a jump refuses the file."""
    stated = numbers(batch, "split_ratio")
    is_split = adjustments.may_be_split(1 + close_close, stated[end]) & _may_be_raw(batch, end, options, traits)
    if options.adjusted is None and is_split.any():
        row, change = end[is_split][0], close_close[is_split][0]
        where = batch.file if traits.is_one_file_a_day else f"{batch.file}, record {batch['record'][row]}"
        why = "which is near a split ratio" if np.isnan(stated[row]) else "the day of a split that the file states"
        raise InputError(
            f"{where}: {batch['ticker'][row]} moves {change:+.0%} on {batch['day'][row]}, {why}, "
            "and the file has no adjusted close to tell a split from a real move. If the closes are already adjusted "
            "for splits, pass --adjusted to keep such returns; if not, pass --unadjusted to leave them out."
        )
    return is_split


def _may_be_raw(batch: Batch, end: np.ndarray, options: PriceOptions, traits: Traits) -> np.ndarray | bool:
    if options.adjusted or (options.adjusted is None and traits.has_adjusted_closes):
        return False
    if "adjusted_price" not in batch:
        return "divisor" not in batch
    if not traits.is_one_file_a_day:
        return False
    # A file that was saved on its own day is adjusted for no later split.
    shows_adjustment = np.abs(numbers(batch, "close_price") - batch.array("adjusted_price")) > 0
    return ~(shows_adjustment[end] | shows_adjustment[end - 1])

-- One row per run, trading date and ticker: the mean score of its articles. forward_return is null until it is known.
create or replace temp view ticker_days as
select run, trading_date, ticker, score, n_articles, forward_return, return_date
from _ticker_days
inner join _session_numbers using (trading_date)

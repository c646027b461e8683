-- One row per run, unit and day that counts: the long-short book before and after costs, with returns compounded.
-- The unit that takes a position is the 'article', as in the paper, or the 'ticker-day'.
-- A day's returns end on return_date: join a market series on that.
create or replace temp view daily_book as
with books as (
    select 'article' as unit, * from _book(_outcomes)
    union all
    select 'ticker-day', * from _book(_ticker_days)
)

select
    run, unit, trading_date, n_tickers, ic, portfolio_return, cumulative_return, drawdown, turnover,
    net_return, net_cumulative_return, net_drawdown, net_exposure, market_return, return_date
from books
inner join _session_numbers using (trading_date)

-- One row per run, unit and day that counts: the long-short book before and after costs, with returns compounded.
-- The unit that takes a position is the 'article', as in the paper, or the 'ticker-day'.
create or replace view daily_book as
with books as (
    select 'article' as unit, * from _ledger(_outcomes)
    union all
    select 'ticker-day', * from _ledger(_ticker_days)
)

select
    run, unit, trading_date, n_tickers, ic, portfolio_return, cumulative_return, drawdown, turnover,
    net_return, net_cumulative_return, net_drawdown, net_exposure, market_return
from books

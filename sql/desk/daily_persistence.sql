-- One row per run and day: the rank correlation of the tickers' scores with their own on the session before.
create or replace view daily_persistence as
with repeated as (
    select
        run,
        trading_date,
        score,
        if(lag(session) over by_ticker = session - 1, lag(score) over by_ticker, null) as forward_return
    from _ticker_days
    inner join _session_numbers using (trading_date)
    window by_ticker as (partition by run, ticker order by trading_date)
)

select run, trading_date, ic as autocorrelation, n_articles as n_tickers
from _ic(repeated)

-- One row per run and day: the rank correlation of the tickers' scores with their own on the session before.
create or replace temp view daily_persistence as
with repeated as (
    select
        run,
        trading_date,
        score,
        if(lag(session) over by_ticker = session - 1, lag(score) over by_ticker, null) as earlier_score
    from _ticker_days
    inner join _session_numbers using (trading_date)
    window by_ticker as (partition by run, ticker order by trading_date)
)

select run, cross_section as trading_date, correlation as autocorrelation, n_rows as n_tickers
from _rank_correlation(repeated, trading_date, score, earlier_score)

-- One row per run, top or bottom fifth, and session from 5 before the trading date to 20 after it: the mean over days
-- of the fifth's close-to-close return in that session, less that of all the day's ranked tickers.
create or replace temp view event_returns as
-- Under the names that `_quintile_returns` reads: `horizon` is the session here, and `forward_return` its move.
with around as (
    select run, trading_date, quantile, weight, unnest(range(-5, 21)) as horizon, unnest(moves) as forward_return
    from _paths
),

known as (
    from around where forward_return is not null
),

days as (
    select run, (quantile, horizon) as series, 1 as horizon, trading_date, excess_return as value
    from _quintile_returns(known)
    where quantile in (1, 5)
)

select
    run,
    series[1] as quantile,
    series[2] as session,
    days,
    mean as abnormal_return,
    se as abnormal_return_nw_se,
    sum(mean) over (partition by run, quantile order by session) as cumulative_return
from _newey_west(days)

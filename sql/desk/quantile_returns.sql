-- One row per run, horizon and fifth of the scores: the mean over days of its excess return.
create or replace temp view quantile_returns as
with excess as (
    select run, quantile as series, horizon, trading_date, excess_return as value from daily_quantiles
)

select run, horizon, series as quantile, days, mean as excess_return, se as excess_return_nw_se
from _newey_west(excess)

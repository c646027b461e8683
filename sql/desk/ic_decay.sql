-- One row per run and horizon: the mean IC of ticker-days against the return over the whole horizon (ic), and against
-- its last session alone (day_ic), which shows when the signal is used up.
create or replace temp view ic_decay as
with held as materialized (
    select run, trading_date, horizon, score, forward_return, day_return from _horizons
),

whole_series as (
    select run, horizon as series, horizon, trading_date, ic as value from _horizon_ic(held, forward_return)
),

day_series as (
    select run, horizon as series, 1 as horizon, trading_date, ic as value from _horizon_ic(held, day_return)
)

select
    run,
    series as horizon,
    whole.days,
    whole.mean as ic,
    whole.se as ic_nw_se,
    last_day.mean as day_ic,
    last_day.se as day_ic_nw_se
from _newey_west(whole_series) as whole
left join _newey_west(day_series) as last_day using (run, series)

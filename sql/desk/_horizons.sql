-- One row per ranked ticker-day and horizon of 1 to 20 sessions. The first session's return is the target's, and the
-- later ones are close to close. A gap in the prices, or the as-of time, ends a ticker's horizons: nothing is filled.
-- Each step reads the one before it once, which lets a filter on run or horizon reach the scan.
create or replace temp view _horizons as
with sessions_held as (
    -- Each ticker-day, and the sessions after it until the ticker's next or the longest horizon.
    select
        * exclude (return_date),
        unnest(range(least(20, lead(session) over by_ticker - session))) as days_later,
        session + days_later as held_session
    from _quintiles
    inner join _session_numbers using (trading_date)
    window by_ticker as (partition by run, ticker order by session)
),

paths as (
    select
        sessions_held.*,
        list(1 + close_close) over (
            partition by run, sessions_held.ticker order by held_session rows between 1 following and 19 following
        ) as growth
    from sessions_held
    inner join _session_numbers as held on held.session = held_session
    left join _returns on _returns.ticker = sessions_held.ticker and end_date = held.return_date
    qualify days_later = 0
)

select
    run,
    trading_date,
    ticker,
    score,
    quantile,
    horizon,
    -- Rounded, so that a price that comes back to where it was gives exactly 0, and ties with others that do.
    if(horizon = 1, forward_return, round((1 + forward_return) * list_product(growth[:horizon - 1]) - 1, 12))
        as forward_return,
    if(horizon = 1, paths.forward_return, growth[horizon - 1] - 1) as day_return
from (select *, coalesce(list_position(growth, null), len(growth) + 1) as last_horizon from paths) as paths
inner join range(1, 21) as horizons (horizon) on horizon <= last_horizon

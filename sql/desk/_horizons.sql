-- One row per ranked ticker-day and horizon of 1 to 20 sessions. The first session's return is the target's, and the
-- later ones are close to close. A gap in the prices, or the as-of time, ends a ticker's horizons: nothing is filled.
create or replace temp view _horizons as
-- `growth` starts with the session after the target's: in `moves`, the trading date's own is the sixth.
with held as (
    select
        * exclude (moves),
        [1 + move for move in moves[if(target() = 'open-close', 7, 8):]] as growth,
        coalesce(list_position(growth, null), 20) as last_horizon
    from _paths
)

select
    run,
    trading_date,
    ticker,
    score,
    weight,
    quantile,
    horizon,
    -- Rounded, so that a price that comes back to where it was gives exactly 0, and ties with others that do.
    if(horizon = 1, forward_return, round((1 + forward_return) * list_product(growth[:horizon - 1]) - 1, 12))
        as forward_return,
    if(horizon = 1, held.forward_return, growth[horizon - 1] - 1) as day_return
from held
cross join range(1, 21) as horizons (horizon)
where horizon <= last_horizon

-- One row per ranked ticker-day and horizon of 1 to 20 sessions. The first session's return is the target's, and the
-- later ones are close to close. A gap in the prices, or the as-of time, ends a ticker's horizons: nothing is filled.
create or replace view _horizons as
with starts as materialized (
    select * from _quintiles inner join _session_numbers using (trading_date)
),

spans as (
    select run, ticker, min(session) + 1 as first_session, max(session) + 19 as last_session
    from starts
    group by run, ticker
),

-- Logarithms in whole units of 1e-13 add up exactly, in any order.
levels as (
    select
        run,
        ticker,
        session,
        close_close,
        round(1e13 * ln(greatest(1 + close_close, 1e-20))) as log_return,
        sum(log_return) over in_order as log_level,
        session - row_number() over in_order as n_gaps
    from _returns
    inner join _session_numbers on return_date = end_date
    inner join spans using (ticker)
    where session between first_session and last_session and close_close is not null
    window in_order as (partition by run, ticker order by session rows unbounded preceding)
),

holdings as (
    select starts.*, log_level - log_return as log_level, n_gaps, horizon, starts.session + horizon - 1 as end_session
    from starts
    inner join levels
        on levels.run = starts.run and levels.ticker = starts.ticker and levels.session = starts.session + 1
    cross join range(2, 21) as horizons (horizon)
)

select run, trading_date, ticker, score, quantile, 1::bigint as horizon, forward_return, forward_return as day_return
from starts

union all

select
    own.run,
    trading_date,
    own.ticker,
    score,
    quantile,
    horizon,
    -- Rounded, so that a price that comes back to where it was gives exactly 0, and ties with others that do.
    round((1 + forward_return) * exp((later.log_level - own.log_level) / 1e13) - 1, 11),
    later.close_close
from holdings as own
inner join levels as later on later.run = own.run and later.ticker = own.ticker and later.session = own.end_session
where horizon > 1 and later.n_gaps = own.n_gaps

-- One row per adapted run: its measures minus its base's, on the articles that both scored.
create or replace temp view run_gains as
with adapted as materialized (
    from daily_gains
),

unadapted as (
    select run, trading_date, base_ic as ic, base_portfolio_return as portfolio_return from adapted
),

differences as (
    select run, trading_date, ic - base_ic as ic, portfolio_return - base_portfolio_return as portfolio_return
    from adapted
)

select
    run,
    _pairs.base_run,
    target() as target,
    gains.first_date,
    gains.last_date,
    coalesce(gains.days, 0) as days,
    gains.ic as ic_gain,
    gains.ic_se as ic_gain_se,
    gains.annual_return as return_gain,
    own.sharpe - base.sharpe as sharpe_gain,
    own.ic,
    base.ic as base_ic,
    _pairs.is_lookahead or target() = 'paper' as is_lookahead
from _pairs
left join _measures(differences) as gains using (run)
left join _measures(adapted) as own using (run)
left join _measures(unadapted) as base using (run)

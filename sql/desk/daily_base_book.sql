-- One row per run and day that counts: what its base run's book earned that day, by article and before costs.
-- A base run may cover more days, so its returns are compounded over the run's days alone. They are null if the run
-- has no base, or the day does not count for the base.
create or replace temp view daily_base_book as
with books as materialized (
    select run, trading_date, return_date, portfolio_return from daily_portfolio
),

side_by_side as (
    select own.run, _pairs.base_run, own.trading_date, own.return_date, base.portfolio_return as base_portfolio_return
    from books as own
    left join _pairs on _pairs.run = own.run
    left join books as base on base.run = _pairs.base_run and base.trading_date = own.trading_date
)

select
    run,
    base_run,
    trading_date,
    base_portfolio_return,
    if(
        base_portfolio_return is not null,
        product(1 + base_portfolio_return) over (partition by run order by trading_date) - 1,
        null
    ) as base_cumulative_return,
    return_date
from side_by_side

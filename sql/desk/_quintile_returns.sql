-- The equally weighted return of each run, horizon, day and fifth in a relation of horizons' returns, and its excess
-- over the mean of all that day's ranked tickers.
create or replace temp macro _quintile_returns(relation) as table
with fifths as (
    select
        run,
        horizon,
        trading_date,
        quantile,
        count(*) as n_tickers,
        sum(forward_return::decimal(38, 18)) as total  -- a decimal sum is the same in any order
    from query_table(relation)
    group by run, horizon, trading_date, quantile
)

select
    run,
    horizon,
    trading_date,
    quantile,
    total::double / n_tickers as mean_return,
    mean_return - (sum(total) over same_day)::double / sum(n_tickers) over same_day as excess_return,
    n_tickers
from fifths
window same_day as (partition by run, horizon, trading_date)

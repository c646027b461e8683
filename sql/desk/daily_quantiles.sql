-- One row per run, horizon, day and fifth of the ticker-days' scores, of which 1 is the lowest.
create or replace temp view daily_quantiles as
select run, horizon, trading_date, quantile, mean_return, excess_return, n_tickers, return_date
from _quintile_returns(_horizons)
inner join _horizon_ends using (trading_date, horizon)

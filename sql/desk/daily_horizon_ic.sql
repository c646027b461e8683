-- One row per run, horizon and day that counts: the IC of ticker-days against the return over that many sessions.
create or replace temp view daily_horizon_ic as
select run, horizon, trading_date, ic, n_tickers
from _horizon_ic(_horizons, forward_return)

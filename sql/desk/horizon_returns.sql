-- One row per run, ticker-day on a day that counts, and horizon of 1 to 20 sessions whose return is known.
-- forward_return is compounded over the horizon; day_return is that of its last session alone.
-- Both end on return_date.
create or replace temp view horizon_returns as
select run, trading_date, ticker, horizon, score, quantile, forward_return, day_return, return_date
from _horizons
inner join _horizon_ends using (trading_date, horizon)

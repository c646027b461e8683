-- One row per run and day that counts.
create or replace view daily_portfolio as
select run, trading_date, portfolio_return, n_long, n_short
from _portfolio(_outcomes)

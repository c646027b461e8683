-- One row per trading date and horizon of 1 to 20 sessions, with the day on which the return over that horizon ends.
create or replace temp view _horizon_ends as
select entered.trading_date, horizon, ended.return_date
from _session_numbers as entered
cross join range(1, 21) as horizons (horizon)
inner join _session_numbers as ended on ended.session = entered.session + horizon - 1

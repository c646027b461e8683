-- One row per trading date, numbered so that the next session is one more, with the day on which its return ends.
create or replace temp view _session_numbers as
select trading_date, return_date, row_number() over (order by trading_date) as session
from _deadlines(target())

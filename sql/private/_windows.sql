-- The deadlines under one target, with a row for each UTC day that one touches, so that joining them is a hash join.
create or replace temp macro _windows(chosen_target) as table
select unnest(generate_series(_utc_day(from_at), _utc_day(until_at)))::integer as utc_day, *
from _deadlines(chosen_target)

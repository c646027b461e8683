-- The mean of a daily series, as an aggregate. An ordered sum gives the same bits on every run.
create or replace temp macro _daily_mean(series, day) as avg(series order by day)

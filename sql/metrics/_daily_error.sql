-- The standard error of a daily series' mean, as an aggregate. It treats the days as independent.
create or replace temp macro _daily_error(series, day) as stddev_samp(series order by day) / sqrt(count(series))

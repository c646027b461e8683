-- The mean of each daily series in a relation (run, series, horizon, trading_date, value), with its Newey-West
-- standard error: Bartlett weights, and the n / (n - 1) that makes it the usual error at no lags. The lags are
-- 4 (n / 100)^(2/9), or twice the days that consecutive returns overlap if that is more. A series shorter
-- than ten overlaps gets no error: the estimate would be far too small.
--
-- `series` is any value that tells a run's series apart, and `trading_date` any that puts a series in order.
-- `horizon` is the number of sessions that each value spans, and so 1 for values that do not overlap.
create or replace temp macro _newey_west(relation) as table
with lists as (
    select run, series, horizon, count(*) as days, list(value order by trading_date) as observations
    from query_table(relation)
    where value is not null
    group by run, series, horizon
),

means as (
    select
        *,
        list_avg(observations) as mean,
        least(days - 1, greatest(floor(4 * (days / 100) ^ (2 / 9)), 2 * (horizon - 1)))::integer as lags
    from lists
),

deviations as (
    select *, [value - mean for value in observations] as errors from means
),

sums as (
    select
        *,
        list_sum([
            if(k = 0, 1, 2) * (1 - k / (lags + 1)) * list_dot_product(errors[k + 1:], errors[:days - k])
            for k in range(lags + 1)
        ]) as weighted_sum
    from deviations
)

select
    run,
    series,
    horizon,
    days,
    mean,
    if(days > 1 and days >= 10 * (horizon - 1), sqrt(greatest(weighted_sum, 0) / days / (days - 1)), null) as se
from sums

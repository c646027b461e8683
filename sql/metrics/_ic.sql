-- The information coefficient of each run and day in a relation of scores: Spearman's correlation with the forward
-- return (equation 4). A day on which all returns are equal has none.
create or replace macro _ic(relation) as table
with ranks as (
    -- count(*) includes peers, so rank + count is twice the average rank. Whole numbers keep every sum exact,
    -- whatever order the threads add them in.
    select
        run,
        trading_date,
        dense_rank() over by_score as score_level,
        (rank() over by_score + count(*) over by_score)::double as x,
        (rank() over by_return + count(*) over by_return)::double as y
    from query_table(relation)
    where forward_return is not null
    window
        by_score as (partition by run, trading_date order by score),
        by_return as (partition by run, trading_date order by forward_return)
),

moments as (
    select
        run,
        trading_date,
        count(*) as n_articles,
        sum(x * y) - sum(x) * avg(y) as covariance,
        sum(x * x) - sum(x) * avg(x) as score_variance,
        sum(y * y) - sum(y) * avg(y) as return_variance
    from ranks
    group by run, trading_date
    having _counting(count(*), max(score_level)) and min(y) < max(y)
)

select run, trading_date, covariance / sqrt(score_variance * return_variance) as ic, n_articles
from moments

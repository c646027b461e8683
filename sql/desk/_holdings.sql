-- The long-short book of a relation of scores, netted to one weight for each run, day and ticker. The book's own
-- counts say how many of the highest scores are long and of the lowest short, so its rule is not repeated here.
create or replace temp macro _holdings(relation) as table
with sides as (
    select
        run,
        trading_date,
        ticker,
        forward_return,
        n_long + n_short as n_positions,
        case
            when rank() over by_score <= n_short then -1
            when rank() over by_score > count(*) over same_day - n_long then 1
            else 0
        end as side
    from query_table(relation)
    inner join _portfolio(relation, score) using (run, trading_date)
    where forward_return is not null
    window
        same_day as (partition by run, trading_date),
        by_score as (partition by run, trading_date order by score)
)

select
    run,
    trading_date,
    ticker,
    sum(side) / any_value(n_positions) as weight,
    any_value(forward_return) as forward_return
from sides
group by run, trading_date, ticker

-- Each run's daily series reduced to the paper's three measures (appendix D). Standard deviations are sample ones,
-- and the standard error treats days as independent. Ordered sums give the same bits on every run.
create or replace temp macro _measures(relation) as table
select
    run,
    min(trading_date) as first_date,
    max(trading_date) as last_date,
    count(ic) as days,
    _daily_mean(ic, trading_date) as ic,
    _daily_error(ic, trading_date) as ic_se,
    252 * avg(portfolio_return order by trading_date) as annual_return,
    sqrt(252) * avg(portfolio_return order by trading_date)
        / nullif(stddev_samp(portfolio_return order by trading_date), 0) as sharpe
from query_table(relation)
group by run

-- One row per run, trading date and ticker, with the mean of its articles' scores. The sorted sum does not depend on
-- the order of the rows, and equal scores keep their exact value, so that rounding never breaks a tie.
create or replace temp view _ticker_days as
select
    run,
    trading_date,
    ticker,
    if(min(score) = max(score), min(score), list_aggregate(list_sort(list(score)), 'favg')) as score,
    count(*) as n_articles,
    any_value(forward_return) as forward_return
from _outcomes
group by run, trading_date, ticker

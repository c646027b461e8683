-- The IC of each run, horizon and day in a relation of scores: each horizon of a day is a cross-section of its own.
create or replace temp macro _horizon_ic(relation) as table
with cross_sections as (
    select run, {'day': trading_date, 'horizon': horizon} as trading_date, score, forward_return
    from query_table(relation)
)

select run, daily.trading_date.horizon as horizon, daily.trading_date.day as trading_date, ic, n_articles as n_tickers
from _ic(cross_sections) as daily

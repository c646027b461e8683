-- The IC of each run, horizon and day in a relation of scores, against one of its columns of returns.
create or replace temp macro _horizon_ic(relation, return_column) as table
select run, cross_section.horizon as horizon, cross_section.day as trading_date, correlation as ic, n_rows as n_tickers
from _rank_correlation(relation, {'day': trading_date, 'horizon': horizon}, score, return_column)

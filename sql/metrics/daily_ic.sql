-- One row per run and day that counts.
create or replace temp view daily_ic as
select run, trading_date, ic, n_articles
from _ic(_outcomes, score)

-- Gives each article or score in a relation its trading date under a target.
-- Only the paper's target goes by the stamp as written, which is why it counts as look-ahead.
create or replace macro _dated(relation, target) as table
select news.*, windows.trading_date, windows.return_date, windows.return_due_at
from query_table(relation) as news
inner join _windows(target) as windows
    on windows.utc_day = if(target = 'paper', _utc_day(news.published_at), news.utc_day)
    and windows.from_at <= if(target = 'paper', news.published_at, news.available_at)
    and windows.until_at > if(target = 'paper', news.published_at, news.available_at)

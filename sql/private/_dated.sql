-- Gives each article or score in a relation its trading date under a target, and the bell at which it is traded.
-- Only the paper's target goes by the stamp as written, which is why it counts as look-ahead.
create or replace temp macro _dated(relation, chosen_target) as table
select news.*, windows.trading_date, windows.until_at as bell_at, windows.return_date, windows.return_due_at
from query_table(relation) as news
inner join _windows(chosen_target) as windows
    on windows.utc_day = if(chosen_target = 'paper', _utc_day(news.published_at), news.utc_day)
    and windows.from_at <= if(chosen_target = 'paper', news.published_at, news.available_at)
    and windows.until_at > if(chosen_target = 'paper', news.published_at, news.available_at)

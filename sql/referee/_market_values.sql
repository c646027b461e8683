-- The rows of the attribute that holds market values, if one is known by now. Of several, the longest name is the plainest.
-- But `size` comes last, since it may as well be a decile or a word.
create or replace temp view _market_values as
select name, ticker, available_at, try_cast(value as double) as market_value
from _attributes
where replace(name, '_', '') similar to '(market|mkt|m|dly|mth)(cap|capitali[sz]ation|val|value|equity)|cap|me|mv|size'
qualify name = first(name) over (order by name = 'size', length(name) desc, name)

-- One row per article that was available at the as-of time. Its forward return is the one that ends on return_date.
create or replace temp view articles as
select
    article_id::varchar as article_id,
    feed,
    ticker,
    text,
    published_at,
    available_at,
    trading_date,
    is_date_only,
    vendor_id,
    return_date
from _dated(_articles, target())

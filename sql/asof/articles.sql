-- One row per article that was available at the as-of time.
create or replace view articles as
select
    article_id::varchar as article_id,
    feed,
    ticker,
    text,
    published_at,
    available_at,
    trading_date,
    is_date_only,
    vendor_id
from _dated(_articles, _target())

-- One row per article in a relation whose company has 15 returns in the 20 sessions before its reaction began: their
-- compounded return, and their standard deviation for a year. Each is as it was known when the article became available.
create or replace temp macro _past_of(relation) as table
with reactions as (
    select article_id, min(return_date) as trading_date from _outcome_days(relation, 'reaction') group by article_id
),

wanted as (
    select article_id, ticker, available_at, unnest(range(session - 20, session)) as session
    from query_table(relation)
    inner join reactions using (article_id)
    inner join _session_numbers using (trading_date)
),

-- As whole numbers, whose sums are the same in any order.
known as materialized (
    select
        ticker,
        session,
        from_at,
        until_at,
        (ln(greatest(1 + close_close, 1e-20)) * 1e18)::hugeint as log_growth,
        (close_close * 1e18)::hugeint as move,
        (close_close ** 2 * 1e18)::hugeint as square
    from _close_returns_as_known
    inner join _session_numbers on trading_date = end_date
    where close_close is not null
        and ticker in (select ticker from query_table(relation))
        and end_date > (select min(trading_date) - 100 from reactions)  -- 100 days are ample for 20 sessions
),

sums as (
    select
        article_id,
        count(*) as days,
        sum(log_growth) / 1e18 as log_growth,
        sum(move) / 1e18 as moves,
        sum(square) / 1e18 as squares
    from wanted
    inner join known using (ticker, session)
    where from_at <= available_at and available_at < until_at
    group by article_id
)

select
    article_id,
    round(exp(log_growth) - 1, 12) as past_return,
    sqrt(252 * greatest(0, squares - moves ** 2 / days) / (days - 1)) as past_volatility
from sums
where days >= 15

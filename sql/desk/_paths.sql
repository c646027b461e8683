-- One row per ranked ticker-day, with its ticker's close-to-close returns from 5 sessions before its trading date to 20
-- after. So the trading date's own is moves[6]. One that is not known is null.
-- Each step reads the one before it once, which lets a filter on run reach the scan.
create or replace temp view _paths as
-- A ticker's days share out the sessions around them: each has those from first_session to just before end_session.
with ranked as (
    select
        * exclude (return_date, session),
        session as own_session,
        least(session, greatest(session - 5, lag(session) over by_ticker + 21)) as first_session,
        least(session + 21, lead(session) over by_ticker) as end_session
    from _quintiles
    inner join _session_numbers using (trading_date)
    window by_ticker as (partition by run, ticker order by session)
),

-- Each session within that reach of a ticker-day, once.
covered as (
    select *, unnest(range(first_session, end_session)) as session from ranked
)

select
    run,
    covered.trading_date,
    covered.ticker,
    score,
    weight,
    quantile,
    forward_return,
    list(close_close) over (
        partition by run, covered.ticker order by session rows between 5 preceding and 20 following
    ) as moves
from covered
left join _session_numbers as numbered using (session)
left join _returns on _returns.ticker = covered.ticker and end_date = numbered.trading_date
qualify session = own_session

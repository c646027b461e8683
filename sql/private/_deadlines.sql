-- The calendar under one target: news in [from_at, until_at) is traded on trading_date, and earns the return that
-- ends on return_date.
create or replace temp macro _deadlines(chosen_target) as table
with bells as (
    select
        session_date,
        close_at,
        case chosen_target
            when 'close-close' then close_at
            when 'open-close' then open_at
            when 'paper' then make_timestamptz(epoch_us(session_date + time '20:00'))
        end as until_at
    from _store.sessions
    where write_id = _calendar_write()
)

select
    lag(until_at) over in_order as from_at,
    until_at,
    session_date as trading_date,
    if(chosen_target = 'open-close', session_date, lead(session_date) over in_order) as return_date,
    if(chosen_target = 'open-close', close_at, lead(close_at) over in_order) as return_due_at
from bells
window in_order as (order by session_date)

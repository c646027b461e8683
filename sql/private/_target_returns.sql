-- One row per ticker and day, with its return under a target, which may be null.
create or replace temp macro _target_returns(chosen_target) as table
select
    ticker,
    end_date as return_date,
    case chosen_target
        when 'close-close' then close_close
        when 'open-close' then open_close
        when 'paper' then if(abs(close_close) < 0.5, close_close, null)
    end as forward_return
from _returns

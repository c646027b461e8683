-- One row per ticker and day, with its return under the view's target, which may be null.
create or replace view _target_returns as
select
    ticker,
    end_date as return_date,
    case _target()
        when 'close-close' then close_close
        when 'open-close' then open_close
        when 'paper' then if(abs(close_close) < 0.5, close_close, null)
    end as forward_return
from _returns

-- One row per ticker and day that has a return under the view's target.
create or replace view _target_returns as
select
    ticker,
    end_date as return_date,
    if(_target() = 'open-close', open_close, close_close) as forward_return
from _returns
where forward_return is not null and (_target() != 'paper' or abs(forward_return) < 0.5)

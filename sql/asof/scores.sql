-- One row per run and article. forward_return is null until it is known; is_return_missing says that it is overdue.
create or replace view scores as
select
    run,
    checkpoint,
    article_id::varchar as article_id,
    ticker,
    available_at,
    trading_date,
    score,
    forward_return,
    is_return_missing,
    is_lookahead
from _outcomes

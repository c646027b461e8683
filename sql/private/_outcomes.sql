-- One row per visible run and article, with the return that followed.
create or replace view _outcomes as
select
    _runs.name as run,
    _eligible.name as checkpoint,
    scored.article_id,
    scored.ticker,
    scored.available_at,
    scored.trading_date,
    scored.score,
    _target_returns.forward_return,
    _target_returns.forward_return is null and scored.return_due_at <= as_of() as is_return_missing,
    scored.is_lookahead or _target() = 'paper' as is_lookahead
from _dated(_scores, _target()) as scored
inner join _runs using (run_id)
inner join _eligible on _eligible.checkpoint_id = scored.checkpoint_id
left join _target_returns using (ticker, return_date)

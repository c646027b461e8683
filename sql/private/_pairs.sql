-- Each adapted run with its base's run, or else the two runs that `View.compare` was given.
create or replace temp view _pairs as
select own.name as run, base.name as base_run, own.shows_lookahead or base.shows_lookahead as is_lookahead
from _runs as own
inner join _runs as base
    on if(len(_compared_runs()) = 0, own.base_run_id = base.run_id, [own.name, base.name] = _compared_runs())

-- One row per run of an eligible checkpoint. Outside scores have no readout, wording or precision.
create or replace view runs as
select
    own.name as run,
    own.checkpoint,
    base.name as base_run,
    own.settings ->> 'readout' as readout,
    own.settings ->> 'wording' as wording,
    own.settings ->> 'precision' as precision,
    (own.settings ->> 'per_day')::integer as per_day,
    own.settings::json as settings,
    own.seen_load as load,
    own.is_lookahead
from _runs as own
left join _runs as base on own.base_run_id = base.run_id

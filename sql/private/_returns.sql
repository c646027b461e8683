-- One row per ticker and day: the newest version in force at the as-of time, if that version was available.
-- A new value comes into force when it is available, so the old one stands until then.
-- A version that lacks one of the two returns leaves the earlier one in place, unless it withholds it.
create or replace temp secure view _returns as
with loaded as not materialized (
    from _store.returns where _is_loaded(write_id)
),

revised as not materialized (
    select ticker, end_date from loaded where is_revision
),

merged as (
    select
        ticker,
        arg_max(start_date, version) as start_date,
        end_date,
        arg_max_null(close_close, version) filter (close_close is not null or is_withheld) as close_close,
        arg_max(open_close, version) as open_close,
        arg_max(available_at, version) as available_at
    from loaded
    semi join revised using (ticker, end_date)
    where coalesce(in_force_at, available_at) <= as_of()
    group by ticker, end_date
)

select ticker, start_date, end_date, close_close, open_close, available_at
from loaded
anti join revised using (ticker, end_date)
where available_at <= as_of()

union all

from merged
where available_at <= as_of() and coalesce(close_close, open_close) is not null

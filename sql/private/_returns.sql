-- One row per ticker and day: the newest version available at the as-of time.
-- Versions differ in available_at only under --live, where the old value stands until its correction arrived.
-- A version that lacks one of the two returns leaves the earlier one in place: arg_max skips nulls.
create or replace secure view _returns as
with known as not materialized (
    from _store.returns
    where _is_loaded(write_id) and available_at <= as_of()
),

revised as not materialized (
    select ticker, end_date from known where is_revision
)

select version, ticker, start_date, end_date, close_close, open_close, available_at
from known
anti join revised using (ticker, end_date)

union all

select
    max(version),
    ticker,
    arg_max(start_date, version),
    end_date,
    arg_max(close_close, version),
    arg_max(open_close, version),
    arg_max(available_at, version)
from known
semi join revised using (ticker, end_date)
group by ticker, end_date

-- One row per ticker and day whose return was known at the as-of time.
-- No column is named trading_date, on purpose: joining on it would pair news with the move that it reports.
create or replace temp view returns as
select ticker, start_date, end_date, close_close, open_close, available_at
from _returns

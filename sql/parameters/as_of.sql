-- The view's as-of time. Only rows that were available by then exist.
create or replace temp macro as_of() as $asof::timestamptz

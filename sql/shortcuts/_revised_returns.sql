-- While: not exists(from _store.returns where is_revision)
create or replace temp view _revised_returns as
select ticker, start_date, end_date, close_close, open_close, available_at from _store.returns where false

-- In a user's query, the present is the as-of time, and today is its date in market time. These replace DuckDB's own
-- functions, and so also current_timestamp, localtimestamp, current_time, localtime and ago().
create or replace temp macro now() as as_of();
create or replace temp macro get_current_timestamp() as as_of();
create or replace temp macro transaction_timestamp() as as_of();
create or replace temp macro current_localtimestamp() as as_of()::timestamp;
create or replace temp macro current_localtime() as as_of()::timestamp::time;
create or replace temp macro get_current_time() as as_of()::timetz;
create or replace temp macro today() as $today::date;
create or replace temp macro "current_date"() as $today::date

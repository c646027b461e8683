-- An instant in whole days since 1970, without the cost of a time-zone conversion.
create or replace temp macro _utc_day(instant) as floor(epoch_us(instant) / 86400e6)::integer

-- The two runs that are being compared, or an empty list to set each adapted run against its base.
create or replace temp macro _compared_runs() as $compared_runs::varchar[]

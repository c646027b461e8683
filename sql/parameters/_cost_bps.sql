-- The cost of trading behind every net figure, in basis points of what is traded.
create or replace temp macro _cost_bps() as $cost_bps::double

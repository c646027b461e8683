-- One row per scored article, with what the view's slice makes of it. This is the form for a view that has no slice;
-- `pitstore/reading/slicing.py` writes the others.
--   is_wanted  the condition of --where, which is null if a missing value leaves it open
--   lacks      the names whose missing values keep a wanted article, or one that may be, out of the measures
--   cell       its values of the texts and truths among --neutralize, and `controls` those of the numbers
create or replace temp view _slice as
select distinct article_id, true as is_wanted, []::varchar[] as lacks, []::varchar[] as cell, []::double[] as controls, 1::double as weight
from _scores

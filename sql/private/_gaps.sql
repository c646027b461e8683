-- The goals that a job began, or that a withdrawal undid, and that no later job has made good. A run that has one is
-- unfinished. `pitstore/registry/goals.py` explains a goal's times.
create or replace temp secure view _gaps as
select open.run_id, open.state, open.n_articles
from _goals as open
anti join _goals as later
    on later.run_id = open.run_id
    and later.state = 'reached'
    and later.write_id > open.write_id
    -- Its window held all of the open goal's articles, of which none came after reach_at.
    and later.after_at <= open.after_at
    and later.until_at >= least(open.until_at, open.reach_at)
    -- And it saw as much, so `_settled` kept it from none of them.
    and later.seen_at >= open.reach_at
    and later.data_load >= open.data_load
where open.state != 'reached'

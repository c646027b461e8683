-- The goals that a job began, or that a withdrawal undid, and that no later job has reached with as much in view.
-- A run that has one is unfinished.
create or replace temp secure view _gaps as
select open.run_id, open.state, open.n_articles
from _goals as open
anti join _goals as later
    on later.run_id = open.run_id
    and later.state = 'reached'
    and later.write_id > open.write_id
    and later.after_at <= open.after_at
    and later.until_at >= least(open.until_at, open.reach_at)
    and later.seen_at >= open.reach_at
    and later.data_load >= open.data_load
where open.state != 'reached'

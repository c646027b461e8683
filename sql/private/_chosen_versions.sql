-- One row per article that has several versions: the newest of those that hold the time which they settle on.
create or replace temp view _chosen_versions as
with loaded as not materialized (
    from _store.articles where _is_loaded(write_id)
),

history as (
    select article_id, version, write_id, available_at, time_source
    from loaded
    where article_id in (select article_id from loaded where is_revision)
)

select article_id, max(version) as version
from (
    from _timeline(history, article_id, available_at, version)
    qualify available_at = arg_max(settled_at, version) over (partition by article_id)
)
group by article_id

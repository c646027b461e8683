-- While: not exists(from _store.articles where is_revision)
create or replace temp view _chosen_versions as
select article_id, version from _store.articles where false

-- Whether any article has been corrected or withdrawn. Until then, copies of articles' times can be trusted.
create or replace temp macro _articles_changed() as $articles_changed

-- Whether the view was opened with --allow-lookahead, and so shows what is marked or tainted.
create or replace temp macro _allows_lookahead() as $allows_lookahead

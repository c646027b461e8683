-- One row per visible run. shows_lookahead says that the view shows scores of it that are marked or tainted.
create or replace temp secure view _runs as
from _listed_runs where is_visible

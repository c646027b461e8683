-- One row per visible run and article, with the return that followed under the view's target. Measures start here.
create or replace temp view _outcomes as
from _outcomes_under(target())

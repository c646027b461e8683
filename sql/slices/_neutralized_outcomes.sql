-- `_sliced_outcomes`, each score replaced by its residual in a regression within its run and trading date: on a constant
-- for each cell, and on the controls. No return takes part, and every article came before that date's bell.
create or replace temp view _neutralized_outcomes as
with sliced as materialized (
    select *, row_number() over (partition by run, trading_date order by article_id) as position from _sliced_outcomes
),

-- The score is at place 0, and the controls follow.
cells as (
    select
        (run, trading_date) as problem,
        place,
        list(position) as positions,
        list(number) as numbers,
        _mean_score(number) as mean
    from (select *, unnest(range(len(controls) + 1)) as place, unnest([score] || controls) as number from sliced)
    group by run, trading_date, cell, place
),

variables as (
    select
        problem,
        place,
        list_select(flatten(list([number - mean for number in numbers])), list_grade_up(flatten(list(positions)))) as numbers
    from cells
    group by problem, place
),

-- Rounded, so that a score which the controls explain leaves zeros, and not noise to be ranked. The grain is a power of
-- two, 36 bits below the size of the day's scores. Adding 0 turns -0 into 0.
residuals as (
    select
        problem[1] as run,
        problem[2] as trading_date,
        unnest(range(1, len(numbers) + 1)) as position,
        unnest(numbers) as residual,
        2 ** (floor(log2(greatest(first_square, 1e-300)) / 2) - 36) as grain
    from _residuals(variables)
)

select sliced.* exclude (position) replace (round(residual / grain) * grain + 0 as score)
from sliced
inner join residuals using (run, trading_date, position)

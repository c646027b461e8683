-- The intercept of each daily series in a relation (run, series, return_date, value) on each model's factors, for a
-- year, with its Newey-West error. A series needs ten days more than the model has factors.
--
-- With the factors taken out of both the series and the constant, the intercept is the slope of one on the other
-- (Frisch and Waugh). Its error is that of the mean of each day's influence on it.
create or replace temp macro _alphas(relation) as table
with samples as materialized (
    select
        {'run': run, 'series': series, 'model': model} as problem,
        count(*) as days,
        any_value(len(factor_returns)) as n_factors,
        list(value order by return_date) as returns,
        list(factor_returns order by return_date) as factors
    from query_table(relation)
    inner join _models using (return_date)
    where value is not null
    group by run, series, model
    having days >= n_factors + 10
),

-- As `_residuals` takes them: the series at place -1, the constant at 0, and the factors from 1.
variables as (
    select
        problem,
        place,
        case place when -1 then returns when 0 then [1::double for day in returns] else [day[place] for day in factors] end
            as numbers
    from (select *, unnest(range(-1, n_factors + 1)) as place from samples)
),

purged as (
    select problem, arg_min(numbers, place) as returns, arg_max(numbers, place) as ones
    from _residuals(variables)
    group by problem
),

slopes as (
    select
        problem,
        days,
        purged.returns,
        ones,
        list_dot_product(ones, ones) as square,
        list_dot_product(ones, purged.returns) / square as intercept,
        sqrt((days - 1) / (days - 1 - n_factors)) * days / square as scale  -- for the degrees of freedom, too
    from purged
    inner join samples using (problem)
    where square > 1e-12
),

influences as (
    select
        problem.run as run,
        problem as series,
        1 as horizon,
        unnest(range(days)) as trading_date,
        unnest([intercept + scale * one * (returns[i] - intercept * one) for one, i in ones]) as value
    from slopes
)

select run, series.series as series, series.model as model, days, 252 * mean as alpha, 252 * se as alpha_se
from _newey_west(influences)

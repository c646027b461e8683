-- One row per run, but for RUN-signals, ranked by its Sharpe ratio on the days that the ranked runs share. A run that
-- has too few of those has no rank and no measures. deflated_sharpe is the probability that the true ratio is above
-- luck_sharpe: what the best of n_trials runs would be expected to show on these days if none had any skill.
create or replace temp view leaderboard as
with tries as (
    select name as run, assurance, shows_lookahead from _runs where kind != 'signals'
),

books as materialized (
    select
        run,
        trading_date,
        portfolio_return,
        (long_return - short_return) / 2 as balanced_return,
        (n_long - n_short) / (n_long + n_short) as net_exposure
    from _article_books
    semi join tries using (run)
    where portfolio_return is not null
),

shared_days as (
    from _shared_days(books)
),

shared as materialized (
    select books.*, daily_ic.ic
    from books
    inner join shared_days using (run, trading_date)
    left join daily_ic using (run, trading_date)
),

-- Skewed scores leave a book long or short day after day, and it then earns the market's return with no skill at all.
-- So such a run is tested on a book with the same stocks and half of the capital on each side.
exposures as (
    select
        run,
        _daily_mean(net_exposure, trading_date) as mean_exposure,
        abs(mean_exposure) > greatest(0.02, 4 * _daily_error(net_exposure, trading_date)) as is_lopsided
    from shared
    group by run
),

tested as materialized (
    select run, trading_date, ic, if(is_lopsided, coalesce(balanced_return, 0), portfolio_return) as portfolio_return
    from shared
    inner join exposures using (run)
),

means as (
    select run, _daily_mean(portfolio_return, trading_date) as mean_return from tested group by run
),

centred as (
    select run, trading_date, portfolio_return - mean_return as deviation
    from tested
    inner join means using (run)
),

moments as (
    select
        run,
        count(*) as n_days,
        nullif(_daily_mean(deviation ** 2, trading_date), 0) as second_moment,
        _daily_mean(deviation ** 3, trading_date) / second_moment ** 1.5 as skewness,
        _daily_mean(deviation ** 4, trading_date) / second_moment ** 2 as kurtosis
    from centred
    group by run
),

-- Without skill, a day's Sharpe ratio has a variance of 1 / (n_days - 1). Bailey and López de Prado (2014) estimate
-- it from the trials' own ratios, but then dropping the losers would shrink it, and flatter the winner.
judged as (
    select
        run,
        moments.n_days,
        measures.* exclude (run, days),
        moments.skewness,
        moments.kurtosis,
        luck.deviations / sqrt(nullif(moments.n_days - 1, 0)) as daily_luck,
        of_tested.sharpe as tested_sharpe,
        tested_sharpe / sqrt(252) as daily_sharpe
    from _measures(shared) as measures
    inner join _measures(tested) as of_tested using (run)
    inner join moments using (run)
    cross join (select _best_of(n_trials) as deviations from _trials) as luck
),

lengths as (
    select run, count(*) as n_days from books group by run
)

select
    if(judged.sharpe is null, null, rank() over (order by judged.sharpe desc nulls last)) as rank,
    run,
    target() as target,
    judged.first_date,
    judged.last_date,
    coalesce(judged.n_days, 0) as days,
    coalesce(lengths.n_days, 0) as own_days,
    judged.ic,
    judged.ic_se,
    judged.annual_return,
    judged.sharpe,
    judged.skewness,
    judged.kurtosis,
    _trials.n_trials,
    sqrt(252) * judged.daily_luck as luck_sharpe,
    _probability_above(daily_luck, daily_sharpe, judged.n_days, judged.skewness, judged.kurtosis) as deflated_sharpe,
    tries.assurance,
    tries.shows_lookahead or target() = 'paper' as is_lookahead,
    exposures.mean_exposure as net_exposure,
    if(is_lopsided, judged.tested_sharpe, null) as balanced_sharpe
from tries
left join exposures using (run)
left join judged using (run)
left join lengths using (run)
cross join _trials

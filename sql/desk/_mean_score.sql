-- The mean of some scores, as an aggregate. The sorted sum does not depend on the order of the rows, and equal scores
-- keep their exact value, so that rounding never breaks a tie.
create or replace temp macro _mean_score(score) as
    if(min(score) = max(score), min(score), list_aggregate(list_sort(list(score)), 'favg'))
